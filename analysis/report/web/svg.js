"use strict";

/** The part of a canvas's 2D context that Chart.js draws with, recorded as SVG: papers want vectors. */
class SvgContext {
  constructor(width, height) {
    this.canvas = { width, height, getContext: () => this };
    this.ruler = document.createElement("canvas").getContext("2d");
    this.root = document.createElementNS("http://www.w3.org/2000/svg", "svg");
    this.set(this.root, { width, height, viewBox: `0 0 ${width} ${height}` });
    this.saved = [];
    this.clips = 0;
    this.path = "";
    Object.assign(this, {
      matrix: new DOMMatrix(),
      parent: this.root,
      dash: [],
      fillStyle: "#000",
      strokeStyle: "#000",
      lineWidth: 1,
      globalAlpha: 1,
      font: "12px sans-serif",
      textAlign: "start",
      textBaseline: "alphabetic",
    });
  }

  set(node, attributes) {
    for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
    return node;
  }
  add(tag, attributes, parent = this.parent) {
    return parent.appendChild(this.set(document.createElementNS(this.root.namespaceURI, tag), attributes));
  }
  /** Drawing programs know no "#rrggbbaa", so the opacity goes apart. */
  paint(kind, colour) {
    this.ruler.fillStyle = colour;
    const { r, g, b, a } = Chart.helpers.color(this.ruler.fillStyle).rgb;
    return { [kind]: `rgb(${r},${g},${b})`, [`${kind}-opacity`]: +(a * this.globalAlpha).toFixed(2) };
  }
  point(x, y) {
    const point = this.matrix.transformPoint({ x, y });
    return `${+point.x.toFixed(2)} ${+point.y.toFixed(2)}`;
  }
  text() {
    return new XMLSerializer().serializeToString(this.root);
  }

  save() {
    const { saved, clips, path, ...state } = this;
    saved.push(state);
  }
  restore() {
    Object.assign(this, this.saved.pop());
  }
  resetTransform() {
    this.matrix = new DOMMatrix();
  }
  setTransform(...numbers) {
    this.matrix = new DOMMatrix(numbers);
  }
  translate(x, y) {
    this.matrix = this.matrix.translate(x, y);
  }
  rotate(radians) {
    this.matrix = this.matrix.rotate((radians * 180) / Math.PI);
  }
  setLineDash(dash) {
    this.dash = dash;
  }
  clearRect() {
    this.root.replaceChildren();
  }

  beginPath() {
    this.path = "";
  }
  closePath() {
    if (this.path) this.path += "Z";
  }
  moveTo(x, y) {
    this.path += "M" + this.point(x, y);
  }
  lineTo(x, y) {
    this.path += (this.path ? "L" : "M") + this.point(x, y);
  }
  rect(x, y, width, height) {
    this.moveTo(x, y);
    for (const [right, down] of [
      [width, 0],
      [width, height],
      [0, height],
    ])
      this.lineTo(x + right, y + down);
    this.closePath();
  }
  arc(x, y, radius, from, to, backwards) {
    const at = (angle) => [x + radius * Math.cos(angle), y + radius * Math.sin(angle)];
    this.lineTo(...at(from));
    // One SVG arc cannot close a circle.
    for (const angle of [(from + to) / 2, to]) {
      this.path += `A${radius} ${radius} 0 0 ${backwards ? 0 : 1} ${this.point(...at(angle))}`;
    }
  }

  fill() {
    if (this.path) this.add("path", { d: this.path, ...this.paint("fill", this.fillStyle) });
  }
  stroke() {
    if (!this.path) return;
    this.add("path", {
      d: this.path,
      fill: "none",
      ...this.paint("stroke", this.strokeStyle),
      "stroke-width": this.lineWidth,
      "stroke-linejoin": "round",
      "stroke-dasharray": this.dash.join(" ") || "none",
    });
  }
  fillRect(...box) {
    this.beginPath();
    this.rect(...box);
    this.fill();
  }
  strokeRect(...box) {
    this.beginPath();
    this.rect(...box);
    this.stroke();
  }
  clip() {
    const id = `clip${this.clips++}`;
    this.add("path", { d: this.path }, this.add("clipPath", { id }));
    this.parent = this.add("g", { "clip-path": `url(#${id})` });
  }

  measureText(text) {
    this.ruler.font = this.font;
    return this.ruler.measureText(text);
  }
  fillText(text, x, y) {
    const [, size, family] = this.font.match(/([\d.]+)px (.*)/);
    const drop = { top: 0.8, middle: 0.35, bottom: -0.2 }[this.textBaseline] ?? 0;
    this.add("text", {
      x,
      y: y + drop * size,
      transform: this.matrix.toString(),
      "font-size": size,
      "font-family": family,
      "font-weight": this.font.includes("bold") ? "bold" : "normal",
      ...this.paint("fill", this.fillStyle),
      "text-anchor": { center: "middle", right: "end", end: "end" }[this.textAlign] ?? "start",
    }).textContent = String(text).replace(/[\0-\x1f]/g, " "); // XML has no place for control characters.
  }
}
