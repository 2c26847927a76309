// The site's search reads a leading dash as "without this word", and so would find no option.
// The theme has no setting for that, so a query is reworded on its way to the search's worker.

/** `--t-max` becomes `+t +max*`: each word must be there, and the last may be unfinished. */
function asRequiredWords(_, space, option) {
  const words = option.split("-").filter(Boolean);
  const ending = words.at(-1).length > 2 ? "*" : "";
  return `${space}+${words.join(" +")}${ending} `;
}

const post = Worker.prototype.postMessage;
Worker.prototype.postMessage = function (message) {
  if (typeof message.data === "string") {
    message.data = message.data.replace(/(^|\s)-+(\w[\w-]*)=?/g, asRequiredWords);
  }
  post.call(this, message);
};
