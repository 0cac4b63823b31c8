// Times, counts and values as people read them.

const DATE = new Intl.DateTimeFormat(undefined, { dateStyle: "medium", timeStyle: "short" });
const CLOCK = new Intl.DateTimeFormat(undefined, { timeStyle: "medium", hourCycle: "h23" });
const DAY = new Intl.DateTimeFormat(undefined, { month: "short", day: "numeric" });

export const byName = new Intl.Collator(undefined, { numeric: true }).compare;
export const date = (iso) => DATE.format(new Date(iso));
export const moment = (seconds) => `${DAY.format(seconds * 1000)}, ${CLOCK.format(seconds * 1000)}`;
export const count = (number, noun) => `${number.toLocaleString()} ${noun}${number === 1 ? "" : "s"}`;
export const value = (any) => (typeof any === "string" ? any : JSON.stringify(any ?? null, null, 2));

/** CREATE_IN_PROGRESS becomes "Create in progress". */
export function words(status) {
  if (status === "INIT_COMPLETE") return "Not started";
  return status[0].toUpperCase() + status.slice(1).toLowerCase().replaceAll("_", " ");
}

export function duration(seconds) {
  const whole = Math.round(seconds);
  if (seconds < 0.9995) return `${Math.round(seconds * 1000)} ms`;
  if (seconds < 59.95) return `${seconds.toFixed(1)} s`;
  if (whole < 3600) return `${Math.floor(whole / 60)} min ${whole % 60} s`;
  return `${Math.floor(whole / 3600)} h ${Math.floor(whole / 60) % 60} min`;
}

/** Without the parts that are zero: "5 min", not "5 min 0 s". */
export const roundDuration = (seconds) => duration(seconds).replace(/\.0(?= )| 0 (s|min)$/, "");

/** A template's type is its whole URL, of which the end says most. */
export const shortType = (type) => type.split("/").at(-1).replace(/^OS::/, "");

/** A stack's reason, less what only repeats its status. It tells of an outage that is being waited out, for one. */
export const remark = (stack) =>
  (stack.stack_status_reason ?? "").replace(/^Stack [A-Z]+ (started|completed successfully)(\. |$)/, "");
