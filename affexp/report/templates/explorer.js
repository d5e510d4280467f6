(() => {
  const [WIDTH, HEIGHT, MARGIN, LINE, RADIUS] = [720, 520, 56, 15, 5.5];
  const byId = (id) => document.getElementById(id);
  const data = JSON.parse(byId("explorer-data").textContent);
  const [slider, play] = [byId("layer"), byId("play")];
  const last = data.layers.length - 1;

  function set(element, attributes) {
    for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
    return element;
  }
  const add = (parent, tag, attributes = {}) =>
    parent.appendChild(set(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes));
  function extent(values) {
    const known = values.filter((value) => value !== null);
    return [Math.min(...known), Math.max(...known)];
  }
  const share = (value, [low, high]) => (high > low ? (value - low) / (high - low) : 0.5);

  const valences = extent(data.valence);
  function colour(valence) {
    if (valence === null) return "#fff";
    const lean = 2 * share(valence, valences) - 1;
    return `color-mix(in srgb, ${lean < 0 ? "#d55e00" : "#0072b2"} ${100 * Math.abs(lean)}%, #ddd)`;
  }

  const marks = data.labels.map((label, index) => {
    const group = add(byId("map"), "g");
    const leader = add(group, "line");
    add(group, "circle", { r: RADIUS, stroke: "#5a6573" }).style.fill = colour(data.valence[index]);
    add(group, "title").textContent = label;
    const text = add(group, "text", { "text-anchor": "middle", dy: "0.33em" });
    const letters = [...label];
    text.textContent = letters.length > 28 ? `${letters.slice(0, 27).join("")}…` : label;
    return { group, leader, text, width: text.getComputedTextLength() + 4 };
  });

  const rows = data.series.map(({ name, title, values }) => {
    const row = set(byId("layer-metrics").insertRow(), { title: name });
    row.insertCell().textContent = title;
    const chart = add(row.insertCell(), "svg", { width: 96, height: 22, "aria-hidden": true });
    const range = extent(values);
    const at = (step) => [3 + 90 * share(step, [0, last]), 19 - 16 * share(values[step], range)];
    const strokes = values.map((value, step) =>
      value === null ? "" : `${(values[step - 1] ?? null) === null ? "M" : "L"}${at(step)}h0`);
    add(chart, "path", { d: strokes.join("") });
    return { values, at, dot: add(chart, "circle"), cell: set(row.insertCell(), { class: "number" }) };
  });

  // One scale for both axes, so that distances stay true.
  function fitted(points) {
    const [xs, ys] = [0, 1].map((axis) => extent(points.map((point) => point[axis])));
    const spread = Math.max((xs[1] - xs[0]) / (WIDTH - 2 * MARGIN), (ys[1] - ys[0]) / (HEIGHT - MARGIN)) || 1;
    return points.map(([x, y]) => [
      WIDTH / 2 + (x - (xs[0] + xs[1]) / 2) / spread,
      HEIGHT / 2 - (y - (ys[0] + ys[1]) / 2) / spread,
    ]);
  }

  // Boxes are [centre x, centre y, width, height].
  const overlap = (a, b) => [0, 1].reduce((area, axis) => area * Math.max(0,
    Math.min(a[axis] + a[axis + 2] / 2, b[axis] + b[axis + 2] / 2)
    - Math.max(a[axis] - a[axis + 2] / 2, b[axis] - b[axis + 2] / 2)), 1);

  // The nearest place around a point where its label stays in the frame and covers nothing.
  function place([x, y], width, taken) {
    let best = { cost: Infinity };
    for (const gap of [8, 18, 30, 44, 60, 80, 104]) {
      for (const degrees of [0, 180, 270, 90, 315, 45, 225, 135, 340, 20, 200, 160]) {
        const [cos, sin] = [Math.cos, Math.sin].map((f) => f((degrees * Math.PI) / 180));
        const box = [x + cos * gap + Math.round(cos) * width / 2, y + sin * gap + Math.round(sin) * LINE / 2, width, LINE];
        const outside = width * LINE - overlap(box, [WIDTH / 2, HEIGHT / 2, WIDTH, HEIGHT]);
        const cost = taken.reduce((sum, other) => sum + overlap(box, other), outside);
        if (cost < best.cost) best = { cost, box, tip: gap > 8 ? [cos * gap, sin * gap] : [0, 0] };
        if (cost < 0.01) return best;
      }
    }
    return best;
  }

  function show(step) {
    slider.value = step;
    set(slider, { "aria-valuetext": `layer ${data.layers[step]}` });
    byId("layer-name").textContent = data.layers[step];
    const points = fitted(data.maps[step]);
    const taken = points.map((point) => [...point, 2 * RADIUS + 2, 2 * RADIUS + 2]);
    marks.forEach(({ group, leader, text, width }, index) => {
      const [x, y] = points[index];
      const { box, tip } = place(points[index], width, taken);
      taken.push(box);
      group.style.transform = `translate(${x}px, ${y}px)`;
      set(text, { x: box[0] - x, y: box[1] - y });
      set(leader, { x2: tip[0], y2: tip[1] });
    });
    for (const { values, at, dot, cell } of rows) {
      const [value, [cx, cy]] = [values[step], at(step)];
      cell.textContent = value === null ? "–" : Number.isInteger(value) ? value : value.toPrecision(3);
      set(dot, { cx, cy, r: value === null ? 0 : 2.5 });
    }
  }

  let timer = null;
  function stop() {
    clearInterval(timer);
    timer = null;
    play.textContent = "Play";
  }
  play.addEventListener("click", () => {
    if (timer !== null) return stop();
    if (slider.valueAsNumber === last) show(0);
    play.textContent = "Pause";
    timer = setInterval(() => {
      show(slider.valueAsNumber + 1);
      if (slider.valueAsNumber === last) stop();
    }, 600);
  });
  slider.addEventListener("input", () => {
    stop();
    show(slider.valueAsNumber);
  });
  play.disabled = slider.disabled = last === 0;
  show(last);
})();
