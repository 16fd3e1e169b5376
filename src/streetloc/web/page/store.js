// The browser's own database, which keeps the case between visits. Without one, the page works and says so.

import { notify } from "./dom.js";

const SHELVES = ["files", "photos", "settings"];

const opened = new Promise((resolve, reject) => {
  const request = indexedDB.open("streetloc", 1);
  request.onupgradeneeded = () => SHELVES.forEach((shelf) => request.result.createObjectStore(shelf));
  request.onsuccess = () => resolve(request.result);
  request.onerror = () => reject(request.error);
});

export const read = (shelf, key) => transact(shelf, "readonly", (store) => store.get(key));
export const readAll = (shelf) => transact(shelf, "readonly", (store) => store.getAll());
export const write = (shelf, key, value) => transact(shelf, "readwrite", (store) => store.put(value, key));
export const erase = (shelf, key) => transact(shelf, "readwrite", (store) => store.delete(key));
export const eraseAll = () => Promise.all(SHELVES.map((shelf) => transact(shelf, "readwrite", (store) => store.clear())));

async function transact(shelf, mode, act) {
  try {
    const transaction = (await opened).transaction(shelf, mode);
    const request = act(transaction.objectStore(shelf));
    return await new Promise((resolve, reject) => {
      transaction.oncomplete = () => resolve(request.result);
      transaction.onabort = () => reject(transaction.error);
    });
  } catch {
    notify("This browser's storage is full or switched off, so the case may not outlast a reload. Export it before you leave.");
  }
}
