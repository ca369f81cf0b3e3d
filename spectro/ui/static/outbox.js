// Events that the server has not acknowledged. Each has a storage key of its own, so tabs cannot overwrite each other.
class Outbox {
  constructor(projectId) {
    this.prefix = `spectro:${projectId}:`;
    this.events = Object.keys(localStorage)
      .filter((key) => key.startsWith(this.prefix))
      .map((key) => JSON.parse(localStorage.getItem(key)))
      .sort((a, b) => a.at - b.at);
  }

  add(fields) {
    const at = Math.max(Date.now() / 1000, (this.events.at(-1)?.at ?? 0) + 0.001);
    const event = { id: randomId(), at, ...fields };
    this.events.push(event);
    localStorage.setItem(this.prefix + event.id, JSON.stringify(event));
    return event;
  }

  forget(ids) {
    this.events = this.events.filter((event) => !ids.includes(event.id));
    for (const id of ids) localStorage.removeItem(this.prefix + id);
  }
}
