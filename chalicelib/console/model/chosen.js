// The files that a user has chosen, by their paths. They stay in the browser until the service asks for them.

import { byName } from "../format.js";
import { HttpError } from "../http.js";

const MEGABYTES = 4;
const LOOKED_AT = 500; // Files of a folder.
const LIKELY = /\.(ya?ml|json|template|env|hot)$/i;
const TEMPLATE = /heat_template_version|HeatTemplateFormatVersion|AWSTemplateFormatVersion/;
const ENVIRONMENT = /(^|["{])(parameters|parameter_defaults|resource_registry)"?\s*:/m;
const NESTED = /:\s*["']?(?:[^\s"',}]*\/)?([^\s"',}/]+\.(?:yaml|template))/g;

const lastPart = (path) => path.split("/").at(-1);

export class Chosen {
  #files = new Map();
  #bytes = new Map();
  #texts = new Map(); // Of those that may be a template or an environment.

  get size() {
    return this.#files.size;
  }

  /** Gives the paths of those that may be a template or an environment. A file of the same path is replaced. */
  async add(files) {
    const likely = [];
    for (const file of files) {
      const inFolder = file.webkitRelativePath.split("/").slice(1).join("/");
      const path = inFolder || file.name;
      this.#files.set(path, file);
      this.#bytes.delete(path);
      this.#texts.delete(path);
      if (!inFolder || (LIKELY.test(path) && !/(^|\/)\./.test(path) && file.size <= MEGABYTES << 20)) likely.push(path);
    }
    if (likely.length > LOOKED_AT)
      throw new HttpError(`That is over ${LOOKED_AT} YAML and JSON files. Choose a smaller folder.`);
    // The service decodes what is used. This text is only for sorting files and showing a line, so UTF-16 may lose its NULs.
    for (const path of likely) {
      this.#texts.set(path, new TextDecoder().decode(await this.#read(path)).replace(/^\ufffd+|\0/g, ""));
    }
    return likely;
  }

  get candidates() {
    return [...this.#texts.keys()].sort(byName);
  }

  isTemplate(path) {
    return TEMPLATE.test(this.#texts.get(path));
  }

  isEnvironment(path) {
    return !this.isTemplate(path) && ENVIRONMENT.test(this.#texts.get(path));
  }

  /** The templates among these that no chosen file names. */
  roots(paths) {
    const nested = new Set(
      [...this.#texts.values()].flatMap((text) => [...text.matchAll(NESTED)].map((found) => found[1])),
    );
    return paths.filter((path) => this.isTemplate(path) && !nested.has(lastPart(path)));
  }

  linesOf(path) {
    return this.#texts.get(path)?.split(/\r\n?|\n/);
  }

  /** Null if there is no such file. */
  async inBase64(path) {
    if (!this.#files.has(path)) return null;
    return btoa(Array.from(await this.#read(path), (byte) => String.fromCharCode(byte)).join(""));
  }

  async #read(path) {
    const file = this.#files.get(path);
    if (file.size > MEGABYTES << 20) throw new HttpError(`${path} is larger than ${MEGABYTES} MB.`);
    try {
      if (!this.#bytes.has(path)) this.#bytes.set(path, new Uint8Array(await file.arrayBuffer()));
    } catch {
      throw new HttpError(`${path} cannot be read. If it has changed since you chose it, choose it again.`);
    }
    return this.#bytes.get(path);
  }
}
