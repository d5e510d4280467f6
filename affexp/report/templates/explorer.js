(() => {
  const [LINE, RADIUS] = [14, 5.5];
  const byId = (id) => document.getElementById(id);
  const data = JSON.parse(byId("explorer-data").textContent);
  const [slider, play, map] = [byId("layer"), byId("play"), byId("map")];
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
    if (valence === null) return "var(--card)";
    const at = share(valence, valences) * (data.colours.length - 1);
    const [below, above] = [Math.floor, Math.ceil].map((round) => data.colours[round(at)]);
    return `color-mix(in srgb, ${above} ${100 * (at % 1)}%, ${below})`;
  }

  const marks = data.labels.map((label, index) => {
    const group = add(map, "g");
    const leader = add(group, "line");
    add(group, "circle", { r: RADIUS }).style.fill = colour(data.valence[index]);
    add(group, "title").textContent = label;
    const text = add(group, "text", { "text-anchor": "middle", dy: "0.33em" });
    const letters = [...label];
    text.textContent = letters.length > 28 ? `${letters.slice(0, 27).join("")}…` : label;
    return { group, leader, text, width: text.getComputedTextLength() + 4 };
  });

  const [charts, cells] = ["svg", ".value"].map((part) => byId("layer-metrics").querySelectorAll(part));
  const rows = data.curves.map(({ values, texts }, index) => {
    const range = extent(values);
    const at = (step) => [3 + 90 * share(step, [0, last]), 19 - 16 * share(values[step], range)];
    const strokes = values.map((value, step) =>
      value === null ? "" : `${(values[step - 1] ?? null) === null ? "M" : "L"}${at(step)}h0`);
    add(charts[index], "path", { d: strokes.join("") });
    return { values, texts, at, dot: add(charts[index], "circle"), cell: cells[index] };
  });

  // One scale for both axes, so that distances stay true.
  function fitted(points, frame) {
    const ranges = [0, 1].map((axis) => extent(points.map((point) => point[axis])));
    const spread = Math.max(...ranges.map(([low, high], axis) => (high - low) / (0.86 * frame[axis]))) || 1;
    const [x0, y0] = ranges.map(([low, high]) => (low + high) / 2);
    return points.map(([x, y]) => [frame[0] / 2 + (x - x0) / spread, frame[1] / 2 - (y - y0) / spread]);
  }

  // Boxes are [centre x, centre y, width, height].
  const overlap = (a, b) => [0, 1].reduce((area, axis) => area * Math.max(0,
    Math.min(a[axis] + a[axis + 2] / 2, b[axis] + b[axis + 2] / 2)
    - Math.max(a[axis] - a[axis + 2] / 2, b[axis] - b[axis + 2] / 2)), 1);

  // The nearest place around a point where its label stays in the frame and covers nothing.
  function place([x, y], width, taken, frame) {
    let best = { cost: Infinity };
    for (const gap of [8, 18, 30, 44, 60, 80, 104]) {
      for (const degrees of [0, 180, 270, 90, 315, 45, 225, 135, 340, 20, 200, 160]) {
        const [cos, sin] = [Math.cos, Math.sin].map((f) => f((degrees * Math.PI) / 180));
        const box = [x + cos * gap + Math.round(cos) * width / 2, y + sin * gap + Math.round(sin) * LINE / 2, width, LINE];
        const outside = width * LINE - overlap(box, [frame[0] / 2, frame[1] / 2, ...frame]);
        const cost = taken.reduce((sum, other) => sum + overlap(box, other), outside);
        if (cost < best.cost) best = { cost, box, tip: gap > 8 ? [cos * gap, sin * gap] : [0, 0] };
        if (cost < 0.01) return best;
      }
    }
    return best;
  }

  // The frame is in the screen's pixels, so that labels keep their size on a narrow one.
  function drawMap(step) {
    const frame = [map.clientWidth, Math.min(520, 1.3 * map.clientWidth)];
    set(map, { viewBox: `0 0 ${frame.join(" ")}` }).classList.toggle("empty", data.maps[step] === null);
    if (data.maps[step] === null) return;
    const points = fitted(data.maps[step], frame);
    const taken = points.map((point) => [...point, 2 * RADIUS + 2, 2 * RADIUS + 2]);
    marks.forEach(({ group, leader, text, width }, index) => {
      const [x, y] = points[index];
      const { box, tip } = place(points[index], width, taken, frame);
      taken.push(box);
      group.style.transform = `translate(${x}px, ${y}px)`;
      set(text, { x: box[0] - x, y: box[1] - y });
      set(leader, { x2: tip[0], y2: tip[1] });
    });
  }

  function show(step) {
    slider.value = step;
    set(slider, { "aria-valuetext": `layer ${data.layers[step]}` });
    byId("layer-name").textContent = data.layers[step];
    if (map?.clientWidth) drawMap(step);
    for (const { values, texts, at, dot, cell } of rows) {
      const [cx, cy] = at(step);
      cell.textContent = texts[step];
      set(dot, { cx, cy, r: values[step] === null ? 0 : 2.5 });
    }
  }

  // The browser would restore the slider alone after Back, so the history keeps the layer instead.
  const remember = () => history.replaceState({ layer: data.layers[slider.valueAsNumber] }, "");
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
      remember();
      if (slider.valueAsNumber === last) stop();
    }, 600);
  });
  slider.addEventListener("input", () => {
    stop();
    show(slider.valueAsNumber);
  });
  slider.addEventListener("change", remember);
  addEventListener("hashchange", remember);
  addEventListener("resize", () => show(slider.valueAsNumber));
  play.disabled = slider.disabled = last === 0;
  const remembered = data.layers.indexOf(history.state?.layer);
  show(remembered < 0 ? slider.valueAsNumber : remembered);
})();
