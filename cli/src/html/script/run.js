// The header, the links to the sections and the facts of the run.

{
  document.title = `${run.complete ? "" : "Incomplete: "}${run.program} · timed-state`;
  $("#program").textContent = run.program;

  const metadata = run.metadata.map(({ key, value }) => `${key} = ${value}`).join(", ");
  const remarks = run.remarks.map((sentence) => el("p", {}, ...withCode(sentence)));
  if (!run.complete) remarks.unshift(el("strong", {}, "This report does not cover the whole run."));
  setChildren($("#remarks"), remarks);
  $("#remarks").hidden = remarks.length === 0;
  $("#remarks").classList.toggle("incomplete", !run.complete);

  const started = run.startedMs ? `${new Date(run.startedMs).toISOString().slice(0, 19).replace("T", " ")} UTC` : "";
  $("#subtitle").textContent = [started, `${run.build} build`, metadata].filter(Boolean).join(" · ");

  const mpi = [
    // The account divides this into waiting and transfer.
    ...(data.account.length > 0 ? [] : [["Time in MPI", percent(run.mpiShare)]]),
    ["Load balance", percent(run.loadBalance)],
    ["Serialisation", percent(run.serialisation)],
    ["Transfer", percent(run.transfer)],
  ];
  setTerms($("#figures"), [
    ["Wall time", duration(run.wall)],
    ["Ranks", run.ranks < run.size ? `${count(run.ranks)} of ${count(run.size)}` : count(run.ranks)],
    ["Threads", count(run.threads)],
    ["Thread time", duration(run.threadTime)],
    ...(run.mpiShare === undefined ? [] : mpi),
    ["Estimated overhead", percent(shareOf(run.overhead))],
  ]);

  const hostCount = new Set(hosts.values()).size;
  const facts = [
    ["Summary", run.summary],
    ["Command", run.command],
    ["Started", started],
    ["Host", hostCount > 1 ? `${run.host} (rank ${run.rank}) and ${counted(hostCount - 1, "other")}` : run.host],
    ["Job", run.job],
    ["Clock", run.clock],
    ["Report by", `timed-state ${run.version}`],
  ];
  setTerms($("#facts"), [...facts.filter(([, value]) => value), ...run.metadata.map(({ key, value }) => [key, value])]);
  setChildren($("#notes"), run.notes.map((note) => el("li", {}, ...withCode(note))));
  if (run.setting) $("#notes").lastChild.append(el("code", { class: "setting" }, run.setting));

  $("#findings").hidden = data.findings.length === 0;
  $("#details").hidden = data.details.length === 0;
  $("#files").hidden = data.files.rows.length === 0;
  $("#waits").hidden = data.waits.length === 0;
  $("#latency").hidden = shownStates.length === 0 || run.isPart;
  $("#code").hidden = data.code.length === 0;
  $("#course").hidden = !data.course;
  $("#heat").hidden = !data.heat;
  $("#traffic").hidden = !data.traffic;
  for (const section of document.querySelectorAll("section:not([hidden])")) {
    // Following the link would replace the choice in the address.
    const onclick = (event) => {
      event.preventDefault();
      goTo(section);
    };
    $("#links").append(el("a", { href: `#${section.id}`, onclick }, section.querySelector("h2").textContent));
  }
}
