// Answers in plain words.

const POINTS = ["north", "north-east", "east", "south-east", "south", "south-west", "west", "north-west"];

export const TITLES = {
  waiting: "Locating…",
  located: "Located",
  uncertain: "Unsure",
  no_match: "Not found",
  error: "No answer",
};

export const ADVICE = {
  uncertain: "This is only a best guess. Check the evidence, crop to the buildings or limit the search area.",
  no_match: "Nothing in this index matches well enough. The photo may be from elsewhere, or show too few buildings.",
};

export const count = (number, noun) => `${number.toLocaleString("en")} ${noun}${number === 1 ? "" : "s"}`;
export const distance = (m) => (m < 1000 ? `${Math.max(Math.round(m), 1)} m` : `${(m / 1000).toFixed(1)} km`);
export const bearing = (deg) => `${Math.round(deg) % 360}° ${POINTS[Math.round(deg / 45) % 8]}`;
export const chance = (share) => (share > 0.99 ? "over 99%" : `${Math.round(share * 100)}%`);
export const fileName = (path) => path.split(/[\\/]/).pop();
export const listed = (...parts) => parts.filter(Boolean).join(" · ");
