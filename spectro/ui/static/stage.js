// The spectrogram with its axes and playhead, and the sound.
class Stage {
  static MARGIN = { left: 54, top: 8, right: 2, bottom: 24 };

  constructor(canvas, playhead, onSoundAllowed) {
    Object.assign(this, { canvas, playhead, sound: new AudioContext() });
    this.gain = this.sound.createGain();
    this.gain.connect(this.sound.destination);
    this.sound.onstatechange = () => {
      this.follow();
      onSoundAllowed?.();
    };
    new ResizeObserver(() => this.draw()).observe(canvas);
    canvas.addEventListener("click", () => this.play());
    canvas.addEventListener("wheel", (event) => this.zoom(event), { passive: false });
  }

  static bytes(base64) {
    return Uint8Array.fromBase64?.(base64) ?? Uint8Array.from(atob(base64), (letter) => letter.charCodeAt(0));
  }

  static image(base64) {
    return createImageBitmap(new Blob([Stage.bytes(base64)]));
  }

  async decode({ png, wav, ...facts }) {
    const [image, buffer] = await Promise.all([Stage.image(png), this.sound.decodeAudioData(Stage.bytes(wav).buffer)]);
    return { ...facts, image, buffer };
  }

  get muted() {
    return this.sound.state !== "running";
  }

  show(card, media) {
    // In an audit, times count from the clip, since its place in a recording could give its label away.
    Object.assign(this, { card, media, veil: null, origin: card?.blind ? card.start_s : 0 });
    this.span = media && [media.start_s, media.end_s];
    this.draw();
    this.play();
  }

  play() {
    this.source?.stop();
    this.source = null;
    this.follow();
    if (!this.media || !this.canvas.offsetParent) return;
    this.sound.resume();
    const source = (this.source = new AudioBufferSourceNode(this.sound, { buffer: this.media.buffer }));
    source.connect(this.gain);
    source.start();
    this.began = this.sound.currentTime;
    this.follow();
  }

  // One animation that the browser runs by itself, so that no script runs for each frame.
  follow() {
    this.motion?.cancel();
    if (!this.source || this.muted) return;
    const { card, span, media } = this;
    const [from, to] = [Math.max(card.start_s, span[0]), Math.min(card.start_s + card.duration_s, span[1])];
    const delay = 1000 * ((from - card.start_s) / media.speed - (this.sound.currentTime - this.began));
    const frames = [from, to].map((time) => ({ transform: `translateX(${this.x(time)}px)`, opacity: 1 }));
    if (to > from) this.motion = this.playhead.animate(frames, { delay, duration: (1000 * (to - from)) / media.speed });
  }

  zoom(event) {
    if (!this.media) return;
    event.preventDefault();
    const [from, to] = this.span;
    const at = from + ((event.offsetX - Stage.MARGIN.left) / this.width) * (to - from);
    const factor = Math.max(Math.exp(event.deltaY / 500), (this.media.end_s - this.media.start_s) / 16 / (to - from));
    this.span = [Math.max(at - (at - from) * factor, this.media.start_s), Math.min(at + (to - at) * factor, this.media.end_s)];
    this.draw();
    this.follow();
  }

  x(time) {
    return Stage.MARGIN.left + ((time - this.span[0]) / (this.span[1] - this.span[0])) * this.width;
  }

  draw() {
    const { canvas, media, card } = this;
    const { left, top, right, bottom } = Stage.MARGIN;
    const [across, down] = [canvas.clientWidth, canvas.clientHeight];
    const pixels = [across, down].map((size) => Math.round(size * devicePixelRatio));
    if (canvas.width !== pixels[0] || canvas.height !== pixels[1]) [canvas.width, canvas.height] = pixels;
    const pen = canvas.getContext("2d");
    pen.setTransform(devicePixelRatio, 0, 0, devicePixelRatio, 0, 0);
    pen.clearRect(0, 0, across, down);
    const [width, height] = [(this.width = across - left - right), down - top - bottom];
    pen.fillStyle = "#000004";
    pen.fillRect(left, top, width, height);
    if (!media || width <= 0) return;
    const [from, to] = this.span.map((time) => (time - media.start_s) / (media.end_s - media.start_s));
    for (const image of [media.image, this.veil].filter(Boolean)) {
      pen.drawImage(image, from * image.width, 0, (to - from) * image.width, image.height, left, top, width, height);
    }
    const edges = [card.start_s, card.start_s + card.duration_s].map((time) => Math.min(Math.max(this.x(time), left), left + width));
    pen.fillStyle = "#0009"; // The context is dimmed.
    pen.fillRect(left, top, edges[0] - left, height);
    pen.fillRect(edges[1], top, left + width - edges[1], height);

    const style = getComputedStyle(canvas);
    Object.assign(pen, { fillStyle: style.color, font: `12px ${style.fontFamily}`, textAlign: "center", textBaseline: "middle" });
    for (const time of Stage.ticks(this.span[0] - this.origin, this.span[1] - this.origin, width / 110)) {
      const x = this.x(time + this.origin);
      pen.fillRect(x, top + height, 1, 4);
      pen.fillText(`${time} s`, Math.min(x, across - 20), top + height + 15);
    }
    pen.textAlign = "right";
    for (const hertz of Stage.ticks(0, media.top_hz, height / 60)) {
      const y = top + height * (1 - hertz / media.top_hz);
      pen.fillRect(left - 4, y, 4, 1);
      pen.fillText(media.top_hz >= 2000 ? `${hertz / 1000} kHz` : `${hertz} Hz`, left - 7, y);
    }
  }

  static ticks(from, to, count) {
    const rough = (to - from) / Math.max(count, 2);
    const step = [1, 2, 5, 10].map((factor) => factor * 10 ** Math.floor(Math.log10(rough))).find((size) => size >= 0.8 * rough);
    const first = Math.ceil(from / step - 1e-6);
    return Array.from({ length: Math.floor(to / step + 1e-6) - first + 1 }, (_, index) => +((first + index) * step).toPrecision(9));
  }
}
