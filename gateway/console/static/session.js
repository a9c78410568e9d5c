// Leads a plain /console link to this browser's session, whose pages and cookie lie under a path of its own.
// The path is kept in localStorage, which browsers keep apart by port, as they do not cookies.
const { entry, pages } = document.body.dataset;
const remembered = localStorage.getItem(entry);
const wanted = document.querySelector("[name=next]")?.value;

if (pages) {
  localStorage.setItem(entry, pages);
} else if (remembered && wanted) {
  const { ok, status } = await fetch(remembered, { method: "HEAD" });
  if (ok) location.replace(remembered + wanted.replace(/^\/console\/?/, ""));
  else if (status === 401) localStorage.removeItem(entry);
}
