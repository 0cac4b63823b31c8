// Copy buttons.

import { h } from "../dom.js";
import { icon } from "./parts.js";

const SHOWN_FOR = 2000;

let timer;

/** `what` completes "Copy". In a long list, give a tabindex of -1 and another way to the same text. */
export const copyButton = (what, text, attributes) =>
  h(
    "button",
    {
      type: "button",
      class: "plain copy",
      "aria-label": `Copy ${what}`,
      title: `Copy ${what}`,
      onclick: () => copy(what, text),
      ...attributes,
    },
    icon("copy"),
  );

export const copyable = (what, shown, text, attributes) =>
  h("div", { class: "copyable" }, shown, copyButton(what, text, attributes));

/** By the older command, because navigator.clipboard is absent from a page that came over plain HTTP. */
function copy(what, text) {
  const fill = (event) => {
    event.clipboardData.setData("text/plain", text);
    event.preventDefault();
  };
  document.addEventListener("copy", fill);
  const done = document.execCommand("copy");
  document.removeEventListener("copy", fill);
  const said = document.getElementById("said");
  said.textContent = done ? `Copied ${what}` : "The browser refused to copy";
  clearTimeout(timer);
  timer = setTimeout(() => (said.textContent = ""), SHOWN_FOR);
}
