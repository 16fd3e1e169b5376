// Building elements. Children are nodes or text, so no string is ever read as markup.

export const $ = (id) => document.getElementById(id);
export const html = builder("http://www.w3.org/1999/xhtml");
export const svg = builder("http://www.w3.org/2000/svg");

function builder(namespace) {
  return (tag, attributes = {}, ...children) => {
    const element = document.createElementNS(namespace, tag);
    for (const [name, value] of Object.entries(attributes)) {
      if (typeof value === "function") element.addEventListener(name, value);
      else element.setAttribute(name, value);
    }
    element.append(...children.flat().filter(Boolean));
    return element;
  };
}

export const thumb = (src) => (src ? html("img", { class: "thumb", src, alt: "", loading: "lazy" }) : html("span", { class: "thumb" }));

/** Mark the child `chosen` of a list of buttons, leaving the keyboard's focus where it is. */
export function markCurrent(list, chosen) {
  list.querySelectorAll("button").forEach((button, number) => button.setAttribute("aria-current", number === chosen));
}

export function notify(message) {
  $("notice-text").textContent = message;
  $("notice").hidden = !message;
}

/** Open a dialog, and resolve to the value of the button that closed it. */
export function ask(dialog) {
  dialog.returnValue = "";
  dialog.showModal();
  return new Promise((resolve) => dialog.addEventListener("close", () => resolve(dialog.returnValue), { once: true }));
}
