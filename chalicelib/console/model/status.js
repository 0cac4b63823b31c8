// Heat's statuses, such as CREATE_IN_PROGRESS.

export const actionOf = (status) => status.split("_")[0];

/** One of waiting, busy, failed, undone (rolled back), idle (suspended, deleted or superseded) and done. */
export function toneOf(status) {
  if (status.endsWith("_FAILED")) return "failed";
  if (status.endsWith("_IN_PROGRESS")) return "busy";
  if (!status.endsWith("_COMPLETE")) return "idle";
  return { INIT: "waiting", ROLLBACK: "undone", SUSPEND: "idle", DELETE: "idle" }[actionOf(status)] ?? "done";
}
