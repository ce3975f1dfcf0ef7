def painted(page):
    """Wait until Bokeh has drawn all that it has been sent."""
    page.evaluate("""async () => {
        for (let frame = 0; frame < 2; frame++) {
            await new Promise(requestAnimationFrame)
            await Promise.all([...Bokeh.index.all_views()].map((view) => view.ready))
        }
    }""")
