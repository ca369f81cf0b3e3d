// Starts the review screen, and connects keys and buttons to the loop.
const TEST_CLIPS = 100;

// A failed server function resolves to undefined.
const call = (name, fields) => server.desk({ project, name, ...fields }).catch(() => undefined);

async function start() {
  const about = await call("about");
  if (!about) return void setTimeout(start, 1000);
  if (about.error) return setText(ui.closed, about.error);
  ui.closed.hidden = true;
  ui.screen.hidden = false;
  setText(ui.name, about.name);
  const heard = about.speed === 1 ? "" : `The model hears these sounds at ${about.speed} times their speed.`;
  setText(ui.origin, about.synthetic ? "A demo: these sounds are synthesised." : heard);
  ui.origin.hidden = !ui.origin.textContent;

  const render = () => drawScreen(ui, loop);
  const stage = new Stage(ui.canvas, ui.playhead, render);
  const loop = new Loop({ call, outbox: new Outbox(about.id, about.reviewer), stage, render });
  loop.use = about.use;
  document.querySelector("#tabs").classList.toggle("rv-member", !about.leads);
  if (about.use === "visitors") ui.order.querySelector("[value=disputes]").remove();
  addEventListener("spectro:keep", ({ detail }) => loop.outbox.add(detail));
  addEventListener("beforeunload", (event) => loop.state?.hub?.fault && loop.outbox.entries.length && event.preventDefault());
  connectKeys(loop, connectAnswers(loop));
  connectFocus(loop, about.fields);
  connectView(loop);
  ui.several.checked = loop.several = about.multi_label;
  ui.several.onchange = () => {
    Object.assign(loop, { several: ui.several.checked, picked: [] });
    render();
  };
  connectActions(loop);
  // The sound starts when the tab comes into view, and stops when it leaves.
  new IntersectionObserver(() => stage.play()).observe(ui.canvas);
  new MutationObserver(() => stage.draw()).observe(document.body, { attributeFilter: ["class"] });
  loop.sync();
}

function connectAnswers(loop) {
  const commands = {
    accept: () => !ui.accept.disabled && loop.answer("label", loop.picked.length ? loop.picked : loop.current.suggested),
    replay: () => loop.stage.play(),
    skip: () => loop.answer("skip"),
    unsure: () => loop.answer("unsure"),
    broken: () => loop.answer("broken"),
    undo: () => loop.undo(),
    explain: () => !ui.explain.disabled && explain(loop),
  };
  for (const [name, command] of Object.entries(commands)) ui[name].onclick = command;
  ui.find.onkeydown = (event) => {
    if (event.key === "Escape") ui.find.blur();
    if (event.key !== "Enter") return;
    const typed = ui.find.value.trim();
    const tests = [(name) => name === typed, (name) => name.toLowerCase().startsWith(typed.toLowerCase()), (name) => name.toLowerCase().includes(typed.toLowerCase())];
    const found = tests.map((test) => loop.state.classes.filter((entry) => test(entry.name))).find((fits) => fits.length) ?? [];
    ui.find.setCustomValidity(found.length === 1 ? "" : found.length ? `That fits ${found.slice(0, 5).map((entry) => entry.name).join(", ")}.` : "No class fits.");
    if (!ui.find.reportValidity()) return;
    loop.choose(found[0].id);
    ui.find.value = "";
    ui.find.blur();
  };
  return commands;
}

async function explain(loop) {
  const { stage } = loop;
  const { media, card } = stage;
  const reply = stage.veil || !media ? null : await call("explain", { clip: card.id, start_s: media.start_s, end_s: media.end_s, top_hz: media.top_hz });
  const veil = reply?.png && (await Stage.image(reply.png));
  if (stage.media !== media) return;
  stage.veil = veil;
  loop.explained = reply?.label;
  stage.draw();
  refuse(loop, reply?.error);
}

function refuse(loop, message) {
  loop.refusal = message;
  clearTimeout(loop.refusalTimer);
  loop.refusalTimer = setTimeout(() => refuse(loop), message ? 12000 : 2 ** 30);
  loop.render();
}

function connectKeys(loop, commands) {
  const step = (by) => {
    const entries = latestAnswers(loop);
    const index = (loop.revisiting ? entries.findIndex((entry) => entry.card.id === loop.current.id) : -1) + by;
    if (entries[index]) loop.revisit(entries[index].card);
    else if (index < 0 && loop.revisiting) loop.resume();
  };
  const keys = {
    enter: commands.accept, " ": commands.replay, s: commands.skip, u: commands.unsure, b: commands.broken, g: commands.explain,
    z: commands.undo, backspace: commands.undo, arrowright: () => step(1), arrowleft: () => step(-1),
    escape: () => loop.revisiting && loop.resume(), "/": () => ui.find.focus(),
    "+": () => ui.several.click(), ".": () => ui.alike.click(),
  };
  // A control that was clicked lets go of the keyboard, so that Space and Enter keep their meaning.
  document.addEventListener("click", (event) => event.detail && event.target.closest("button, summary")?.blur());
  element.addEventListener("change", (event) => event.target.matches("select, [type=range], [type=checkbox]") && event.target.blur());
  document.addEventListener("keydown", (event) => {
    // The digit row types other signs on some layouts.
    const key = /^Digit\d$/.test(event.code) && !"/+.".includes(event.key) ? event.code.at(-1) : event.key.toLowerCase();
    const typing = event.target.closest("input, textarea, select, [contenteditable]");
    const pressing = event.target.closest("button, summary, a") && (key === " " || key === "enter");
    const shortcut = event.altKey || ((event.ctrlKey || event.metaKey) && key !== "z");
    if (!ui.screen.offsetParent || !loop.state || typing || pressing || shortcut) return;
    const chosen = key.length === 1 && loop.state.classes[CLASS_KEYS.indexOf(key)];
    if (!chosen && !Object.hasOwn(keys, key)) return;
    event.preventDefault();
    if (event.repeat) return; // A key that is held down must not label clips unheard.
    if (chosen) loop.choose(chosen.id);
    else keys[key]();
  });
}

function connectFocus(loop, fields) {
  ui.field.append(new Option("Any field", ""), ...fields.map((name) => new Option(name, name)));
  ui.field.hidden = ui.value.hidden = !fields.length;
  let testsUntil = Infinity;
  let like = null;
  const apply = async () => {
    const values = (ui.field.value && (await call("values", { field: ui.field.value }))?.values) || [];
    fill(ui.value, values, () => values.map((value) => new Option(value, value)));
    const range = [(ui.low.value || 0) / 100, (ui.high.value || 100) / 100];
    const focus = {
      order: ui.order.value || null,
      confidence: range[0] > 0 || range[1] < 1 ? range : null,
      where: ui.field.value ? [ui.field.value, ui.value.value] : null,
      predicted: ui.predicted.value || null,
      flag: ui.flag.value || null,
      like,
    };
    testsUntil = focus.order === "test" ? loop.state.standing.answered + TEST_CLIPS : Infinity;
    setText(ui.focusTitle, Object.values(focus).some(Boolean) ? "Which clips (your choice)" : "Which clips");
    loop.setFocus(focus);
  };
  const setOrder = (order) => {
    ui.order.value = order;
    apply();
  };
  ui.alike.onclick = () => {
    // The clip on screen stays, so that it can be labelled: its class then guides the search too.
    like = like ? null : loop.current.id;
    Object.assign(loop, { focus: { ...loop.focus, like }, queue: [] });
    loop.sync();
  };
  ui.focus.addEventListener("change", apply);
  addEventListener("spectro:order", ({ detail }) => {
    setOrder(detail);
    openTab("Review");
  });
  setInterval(() => loop.state?.standing.answered >= testsUntil && setOrder(""), 200);
}

function connectView(loop) {
  ui.gain.oninput = () => (loop.stage.gain.gain.value = 10 ** (ui.gain.value / 20));
  ui.view.addEventListener("change", () =>
    loop.setView({ kind: ui.kind.value, top: +ui.top.value, range_db: +ui.range.value, context_s: +ui.context.value, speed: +ui.speed.value || null }),
  );
}

function connectActions(loop) {
  const act = async (name, fields = {}) => {
    const reply = await call("act", { action: { name, ...fields } });
    refuse(loop, reply ? reply.error : "spectro does not answer.");
    if (reply && !reply.error) ui.newClass.value = ui.newName.value = "";
    loop.sync();
  };
  const auditing = () => loop.state.standing.phase === "audit";
  const agreed = (question) => !question || confirm(question);
  const costsAudit = () => auditing() && "This ends the audit, and the next one may be longer. Go on?";
  const costsCertificate = () => costsAudit() || (loop.state.standing.certificate && "A new class ends the certificate. Go on?");
  ui.add.onclick = () => agreed(costsCertificate()) && act("add", { first: ui.newClass.value });
  ui.rename.onclick = () => act("rename", { first: ui.chosen.value, second: ui.newName.value });
  ui.merge.onclick = () =>
    agreed(`Give all “${ui.chosen.value}” clips the label “${ui.into.value}”? This cannot be undone.`) &&
    act("merge", { first: ui.chosen.value, second: ui.into.value });
  ui.audit.onclick = () => agreed(costsAudit()) && act(auditing() ? "stop-audit" : "start-audit");
  ui.setBound.onclick = () => agreed(costsAudit()) && act("bound", { value: +(ui.bound.value / 100).toPrecision(6) });
  ui.takeOffer.onclick = () => act("bound", { value: loop.state.standing.offer.max_error });
  ui.tighten.onclick = () => act("bound", { value: loop.state.standing.certificate.max_error / 2 });
  ui.builtin.onclick = () => act("builtin");
  ui.retry.onclick = () => act("retry");
  ui.copy.onclick = () => navigator.clipboard.writeText(ui.methods.textContent);
  ui.toExport.onclick = () => openTab("Export");
  for (const [input, button] of [[ui.newClass, ui.add], [ui.newName, ui.rename], [ui.bound, ui.setBound]]) {
    input.addEventListener("keydown", (event) => event.key === "Enter" && (input.blur(), button.click()));
  }
}

if (project) start();
