def painted(page):
    """Wait until Bokeh has drawn all that it has been sent.

    It paints in the frame after a timer of at most 17 ms. A later timer fires after that one, however late both are.
    """
    page.evaluate("""async () => {
        await new Promise((resolve) => setTimeout(resolve, 50))
        await new Promise(requestAnimationFrame)
        await new Promise(requestAnimationFrame)
    }""")
