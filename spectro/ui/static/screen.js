// Drawing the review screen from the loop's state.
const CLASS_KEYS = "1234567890qwertyiopadfhjklxcvnm";
const REASONS = {
  random: "Random", filtered: "Random", doubt: "Least sure", novel: "Unlike the others", disagreement: "The learners disagree",
  "doubtful-label": "Doubtful label", silent: "May be silent", outlier: "May be broken", "like-broken": "May be broken",
  group: "Spot check", "second-look": "Spot check", skipped: "Skipped before", undone: "Undone", audit: "Audit", test: "Test clip",
  alike: "Most alike", rare: "May be a rare class", rejected: "Rejected in a grid", second: "Shared clip", decision: "Dispute",
};

function drawScreen(ui, loop) {
  if (!loop.state) return;
  const nameOf = (ids) => loop.state.classes.filter((entry) => ids.includes(entry.id)).map((entry) => entry.name).join("; ");
  drawClip(ui, loop, nameOf);
  drawHistory(ui, loop, nameOf);
  drawSaving(ui, loop);
  drawStanding(ui, loop);
  drawCertificate(ui, loop);
}

function drawClip(ui, loop, nameOf) {
  const { current: card, state, stage } = loop;
  const shown = Boolean(card && stage.card);
  const blind = card?.blind || state.standing.phase === "audit";
  const { media } = stage;
  ui.screen.dataset.clip = shown ? card.id : "";
  ui.reason.hidden = !card;
  setText(ui.reason, loop.revisiting ? "Changing an answer (Esc to go back)" : (REASONS[card?.reason] ?? "Chosen"));
  setText(ui.about, !card || blind ? "" : [card.file, ...card.fields.map(([name, value]) => `${name}: ${value}`)].filter(Boolean).join("  ·  "));
  setText(ui.flags, !card || blind ? "" : card.flags.join(", "));
  ui.about.title = ui.about.textContent;
  const level = media && (media.peak_db < -150 ? "silent" : `peak ${Math.round(media.peak_db)} dBFS`);
  const speed = media && media.speed !== 1 ? ` · played at ${media.speed < 1 ? `1/${1 / media.speed}` : `${media.speed}×`} speed` : "";
  setText(ui.signal, media ? `${card.duration_s.toFixed(2)} s · ${media.rate / 1000} kHz · ${level}${speed}` : "");

  const failed = card && loop.media.get(card.id)?.error;
  const empty = !card && loop.online && !loop.outbox.events.length && !loop.syncing && state.standing.phase !== "done";
  const message = failed ? `${failed} Mark it as broken, or skip it.` : empty ? `No ${loop.focus.order === "disputes" ? "dispute is left. Choose another order" : "clip is left for this choice"} under “Which clips”.` : "";
  setText(ui.message, message || (media && stage.muted ? "Press Space to turn the sound on" : ""));
  ui.message.hidden = !ui.message.textContent;

  const suggested = shown && !blind && nameOf(card.suggested);
  const imported = shown && !blind && nameOf(card.imported);
  const sureness = card?.confidence === null ? "from another model" : card?.calibrated ? `${Math.min(Math.round(100 * card.confidence), 99)}% sure` : "too early to say how sure";
  const said = card?.answers.map(([reviewer, answer]) => `${reviewer}: ${answer}`).join("  ·  ");
  const hint = !shown ? "" : said ? `${said}. Your answer decides.` : blind ? "No hints here: label what you hear." : "No suggestion yet: label what you hear.";
  fill(ui.suggestion, [suggested, imported, sureness, hint, loop.explained], () => [
    ...(imported ? ["Labelled ", make("strong", imported), " so far. "] : []),
    ...(suggested ? ["Suggestion: ", make("strong", suggested), make("span", ` ${sureness}`, { className: "sp-muted" })] : [make("span", hint, { className: "sp-muted" })]),
    ...(stage.veil ? [make("span", ` · In green: what the CNN takes for ${loop.explained}`, { className: "sp-muted" })] : []),
  ]);
  ui.accept.disabled = !suggested && !loop.picked.length;
  setText(ui.accept.lastChild, loop.picked.length ? `Save ${nameOf(loop.picked)}` : "Accept");
  ui.alike.disabled = !loop.focus.like && (!shown || blind);
  ui.alike.classList.toggle("rv-marked", Boolean(loop.focus.like));
  ui.explain.disabled = !shown || blind;
  for (const name of ["replay", "skip", "unsure", "broken"]) ui[name].disabled = !shown;

  const names = state.classes.map((entry) => entry.name);
  fill(ui.classes, [names, state.classes.map((entry) => entry.id)], () =>
    state.classes.map((entry, index) => {
      const button = make("button", entry.name, { onclick: () => loop.choose(entry.id) });
      if (CLASS_KEYS[index]) button.prepend(make("kbd", CLASS_KEYS[index].toUpperCase()));
      return button;
    }),
  );
  state.classes.forEach((entry, index) => {
    const button = ui.classes.children[index];
    button.title = `${entry.name}: ${entry.count} labelled`;
    button.classList.toggle("rv-marked", loop.picked.length ? loop.picked.includes(entry.id) : Boolean(suggested) && card.suggested.includes(entry.id));
    button.disabled = !card;
  });
  ui.classes.classList.toggle("rv-many", names.length > 16);
  ui.find.hidden = names.length <= 10;
  const options = () => names.map((name) => new Option(name, name));
  fill(ui.predicted, names, () => [new Option("Any class", ""), ...options()]);
  fill(ui.chosen, names, options);
  fill(ui.into, names, options);
}

function latestAnswers(loop) {
  return [...new Map(loop.answers.map((entry) => [entry.card.id, entry])).values()].reverse();
}

function drawHistory(ui, loop, nameOf) {
  const entries = latestAnswers(loop).map((entry) => ({ card: entry.card, text: nameOf(entry.classes) || `(${entry.answer})` }));
  const marked = loop.revisiting && loop.current.id;
  fill(ui.history, [entries.map((entry) => [entry.card.id, entry.text]), marked], () =>
    entries.map(({ card, text }) => make("button", text, { className: card.id === marked ? "rv-marked" : "", onclick: () => loop.revisit(card) })),
  );
  ui.undo.disabled = !entries.length;
}

function drawSaving(ui, loop) {
  const { hub } = loop.state;
  const [unsent, kept] = [loop.outbox.events.length, loop.outbox.entries.length];
  const stored = !hub ? "All saved" : kept ? `${kept} on the server, not yet on the Hub` : "All saved on the Hub";
  setText(ui.saved, !loop.online && kept ? `${kept} not saved yet` : unsent ? "Saving…" : stored);
  ui.saved.className = loop.online && !hub?.fault ? "sp-muted" : "rv-unsaved";
  const onHub = hub?.fault
    ? `Saving to the Hub failed, and will be tried again. ${hub.fault} Until then this browser keeps your answers.`
    : `Answers go to this server at once, and soon after to ${hub?.repo} on the Hub. Until then this browser keeps them.`;
  setText(ui.where, hub ? onHub : loop.use === "visitors" ? "This server keeps your project only for a while. Download it on the Export tab." : "");
  ui.where.hidden = !ui.where.textContent;
  ui.where.className = hub?.fault ? "rv-unsaved" : "sp-muted";
}

function drawStanding(ui, loop) {
  const { standing, jobs } = loop.state;
  const problem = loop.problem || loop.refusal || "";
  setText(ui.problem, problem);
  ui.problem.hidden = !problem;
  ui.screen.dataset.phase = standing.phase;
  [...ui.steps.children].forEach((step) => step.classList.toggle("rv-now", step.textContent.toLowerCase() === standing.phase));
  setText(ui.count, standing.answered.toLocaleString("en"));
  setText(ui.total, `of ${standing.clips.toLocaleString("en")} clips heard`);
  const left = standing.labels_left ?? Math.min(standing.clips - standing.answered, 250);
  ui.progress.value = standing.phase === "done" ? 1 : standing.answered / (standing.answered + left + 1);
  const earlier = standing.certificate && standing.phase !== "done" ? [`The certificate at ${standing.certificate.percent} still stands.`] : [];
  const { disputes } = loop.state;
  const lines = [...standing.lines, ...earlier, ...(disputes ? [`Disputes that wait for a decision: ${disputes}.`] : [])];
  fill(ui.lines, lines, () => lines.map((line) => make("p", line)));
  ui.offer.hidden = !standing.offer;
  if (standing.offer) {
    setText(ui.offerText, standing.offer.text);
    setText(ui.takeOffer, `Aim for ${+(100 * standing.offer.max_error).toFixed(2)}% instead`);
  }
  if (ui.bound.shown !== (ui.bound.shown = standing.max_error)) ui.bound.value = +(100 * standing.max_error).toFixed(3);
  setText(ui.audit, standing.phase === "audit" ? "Stop the audit" : "Start an audit now");
  ui.audit.disabled = standing.phase === "done";
  ui.focus.hidden = standing.phase === "audit";

  const [kind, job] = Object.entries(jobs).find(([, { state }]) => state === "running") ?? [];
  ui.job.hidden = !job;
  if (job) {
    const doing = { embed: job.share ? "Listening to the corpus" : "Loading the encoders", train: "Training the CNN", compare: "Comparing recipes" }[kind];
    setText(ui.jobText, `${doing}${job.share ? `: ${Math.round(100 * job.share)}%` : "…"}`);
    ui.jobShare.value = job.share;
  }
  ui.failure.hidden = jobs.embed?.state !== "failed";
  setText(ui.failureText, jobs.embed?.error ?? "");
  ui.builtin.hidden = !jobs.embed?.offer_builtin;
}

function drawCertificate(ui, loop) {
  const { phase, certificate } = loop.state.standing;
  ui.done.hidden = phase !== "done" || Boolean(loop.current);
  if (ui.done.hidden) return;
  setText(ui.doneTitle, certificate ? "You can stop: the labels are certified" : "Nothing is left to review");
  setText(ui.claim, certificate?.claim ?? "Every clip has a label that is known. Train a model on the Model tab.");
  setText(ui.methods, certificate?.methods ?? "");
  ui.methods.hidden = ui.copy.hidden = !certificate;
  ui.tighten.hidden = !certificate?.max_wrong;
  setText(ui.tighten, `Tighten to ${+(50 * (certificate?.max_error ?? 0)).toFixed(2)}% and go on`);
  const rows = (certificate?.classes ?? []).map((bound) => [bound.name, `${bound.clips.toLocaleString("en")} clips`, bound.meaning]);
  fill(ui.bounds, rows, () => {
    const table = make("table", "", { className: "sp-table" });
    for (const cells of rows) table.insertRow().append(...cells.map((cell) => make("td", cell)));
    return [table];
  });
}
