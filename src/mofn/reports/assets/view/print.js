// Printing the page, or its scorecard alone, with nothing folded away.

function setUpPrinting() {
  const unfolded = [];
  byId("print").onclick = () => window.print();
  byId("print-card").onclick = () => {
    document.body.classList.add("card-only");
    window.print();
  };
  window.onbeforeprint = () => {
    for (let fold; (fold = document.querySelector("#results .rest:not([open])"));) {
      fold.open = true;
      fold.ontoggle?.(); // the event would come too late to fill it
      unfolded.push(fold);
    }
  };
  window.onafterprint = () => {
    document.body.classList.remove("card-only");
    for (const fold of unfolded.splice(0)) fold.open = false;
  };
}
