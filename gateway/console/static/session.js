// Leads a plain /console link to this browser's session, whose pages and cookie lie under a path of its own.
// The path is kept in localStorage, which browsers keep apart by port, as they do not cookies.
const { entry, pages } = document.body.dataset;
const wanted = document.querySelector("[name=next]")?.value;

async function joinSession() {
  const remembered = localStorage.getItem(entry);
  if (!remembered) return;
  const { ok, status } = await fetch(remembered, { method: "HEAD" });
  if (ok) location.replace(remembered + wanted.replace(/^\/console\/?/, ""));
  else if (status === 401 && localStorage.getItem(entry) === remembered) localStorage.removeItem(entry);
}

if (pages) {
  localStorage.setItem(entry, pages);
} else if (wanted) {
  // Also when another tab signs in: a second session would outlast signing out of the first.
  addEventListener("storage", joinSession);
  joinSession();
}
