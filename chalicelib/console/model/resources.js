// The resources in a stack and below it, as rows that can be searched.

import { words } from "../format.js";
import { toneIn } from "./cause.js";
import { searchable } from "./search.js";

export function resourceRows(tree, stackId) {
  const depth = tree.pathOf({ stack: stackId, name: null }).length;
  const row = (resource) => {
    const [path, known, tone] = [tree.pathOf(resource), resource.known, toneIn(tree, resource)];
    const label = path.slice(depth).join(" / ");
    const said = tone === "stopped" ? "Stopped" : words(resource.status);
    const texts = [label, path.join("/"), resource.type, resource.status, said];
    // A name that the service made up repeats the path, with a suffix in which any short word may stand by chance.
    const given = known && !(known.startsWith(`${tree.root.name}-`) && /-\w{12}$/.test(known));
    const found = searchable(
      [resource.name, given && known].filter(Boolean),
      texts,
      `${resource.physicalId} ${known ?? ""}`,
    );
    return { ...found, resource, path, label, known, tone, said };
  };
  return tree.derived(`rows ${stackId}`, () => tree.within(stackId).map(row));
}
