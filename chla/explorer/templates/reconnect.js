// The server forgets a tab whose connection drops. Say so, and open the page anew, with its settings, once it answers.
export default async ({parts}) => {
  document.querySelector("#lost").hidden = false
  document.querySelector("main").inert = true
  const answers = () => fetch("static/js/bokeh.min.js", {method: "HEAD", cache: "no-store"}).then((reply) => reply.ok, () => false)
  do await new Promise((resolve) => setTimeout(resolve, 1000))
  while (!await answers())
  const values = Object.values(parts).filter((part) => part.tags.includes("setting")).map((input) => [input.name, input.value])
  location.replace(`${location.pathname}?${new URLSearchParams(values)}`)
}
