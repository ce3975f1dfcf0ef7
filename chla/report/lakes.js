// A page that is opened long after it was made must not pass for today's.
const age = document.getElementById("age");
const days = age && Math.floor((Date.now() - Date.parse(age.dataset.newest)) / 864e5);
if (age && days > Number(age.dataset.limit)) {
  age.textContent = `Not current: the newest map is ${days.toLocaleString("en")} days old, so today's state is unknown.`;
  age.hidden = false;
}

const search = document.getElementById("search");
if (search) {
  const plain = (text) => text.normalize("NFD").replace(/\p{M}/gu, "").toLowerCase();
  const rows = [...document.querySelectorAll("#week tbody tr")].map((row) => [row, plain(row.querySelector("th").textContent)]);
  search.hidden = rows.length < 2;
  search.addEventListener("input", () => {
    for (const [row, name] of rows) row.hidden = !name.includes(plain(search.value.trim()));
  });
}

// Left and right step through the maps.
addEventListener("keydown", (event) => {
  const rel = { ArrowLeft: "prev", ArrowRight: "next" }[event.key];
  if (rel && !event.altKey) document.querySelector(`figure:target a[rel=${rel}]`)?.click();
});
