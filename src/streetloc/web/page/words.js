// Answers in plain words.

const POINTS = ["north", "north-east", "east", "south-east", "south", "south-west", "west", "north-west"];

/** In the order in which the list sorts them. */
export const TITLES = {
  confirmed: "Claim confirmed",
  contradicted: "Claim contradicted",
  unsure: "Claim undecided",
  not_covered: "Claim not covered",
  located: "Located",
  uncertain: "Unsure",
  no_match: "Not found",
  stale: "Out of date",
  error: "Failed",
  waiting: "Locating…",
};

export function advice({ status, area_images: images, better_outside: outside }, { place }) {
  if (status === "uncertain") {
    return "This is only a guess, and the photo may be from somewhere else altogether. Compare the pictures before you use it.";
  }
  if (status !== "no_match" || images === 0) return null;
  if (place) return `Nothing in the search area matches well enough. ${outside ? "" : "The photo may be from outside it."}`;
  return "Nothing in this index matches well enough. The photo may be from elsewhere, or show too few buildings.";
}

/** List what sets a question apart from locating a whole photo in the whole index. */
export function circumstances({ place, crop, panorama, group }) {
  const percent = (edge) => Math.round(100 * edge);
  return [
    crop && `cropped to ${percent(crop[0])}–${percent(crop[2])}% across and ${percent(crop[1])}–${percent(crop[3])}% down`,
    panorama != null && `taken as a ${panorama ? "panorama" : "flat photo"}`,
    group && `one of ${group.length} located together`,
    place && `${place.use === "at" ? "claimed to be" : "searched only"} ${within(place)}`,
  ].filter(Boolean);
}

export const within = ({ name, radius_m: radius }) => `within ${distance(radius)} of ${name.replace(/(\d),(?=-?\d)/, "$1, ")}`;
export const pairs = ({ inliers, keypoints }) => listed(count(inliers, "inlier"), keypoints > 0 && count(keypoints, "keypoint"));
export const count = (number, noun) => `${number.toLocaleString("en")} ${noun}${number === 1 ? "" : "s"}`;
export const distance = (m) => (m < 1000 ? `${Math.max(Math.round(m), 1)} m` : `${(m / 1000).toFixed(1)} km`);
export const bearing = (deg) => `${Math.round(deg) % 360}° ${POINTS[Math.round(deg / 45) % 8]}`;
export const chance = (share) => (share > 0.99 ? "over 99%" : `${Math.round(share * 100)}%`);
export const fileName = (path) => path.split(/[\\/]/).pop();
export const listed = (...parts) => parts.filter(Boolean).join(" · ");
export const sentence = (text) => `${text.charAt(0).toUpperCase()}${text.slice(1)}${/[.?!]$/.test(text) ? "" : "."}`;
