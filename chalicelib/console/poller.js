// Asking again and again, without ever piling requests up.

const BUSY = 1000;
const IDLE = 5000;

/** Calls `source.refresh()` until stopped, and `done` after each call. It rests while the tab is hidden. */
export class Poller {
  error = null;
  #timer;
  #running = false;
  #again = false;
  #stopped = false;

  constructor(source, done) {
    Object.assign(this, { source, done });
    this.now();
  }

  async now() {
    clearTimeout(this.#timer);
    this.#again = this.#running;
    if (this.#running || this.#stopped) return;
    this.#running = true;
    const began = performance.now();
    try {
      await this.source.refresh();
      this.error = null;
    } catch (error) {
      this.error = error;
      if (error.status === undefined) reportError(error);
    }
    this.#running = false;
    if (this.#stopped) return;
    // A large stack is slow to read, so it is read less often.
    const pause = Math.max(this.source.busy && !this.error ? BUSY : IDLE, performance.now() - began);
    this.#timer = setTimeout(() => document.hidden || this.now(), this.#again ? 0 : pause);
    this.done();
  }

  stop() {
    this.#stopped = true;
    clearTimeout(this.#timer);
  }
}
