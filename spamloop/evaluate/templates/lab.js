// Scores are log-odds throughout. A tally is a list of [score, number of messages].
const data = JSON.parse(document.getElementById("lab-data").textContent);
const lab = document.getElementById("lab");
const form = lab.querySelector("form");
const inputs = form.elements;
const scoreChart = document.getElementById("lab-scores");

const REACH = 12, BIN = 0.5;
const LEFT = 54, RIGHT = 450, TOP = 30, BOTTOM = 206;

const sigmoid = (z) => 1 / (1 + Math.exp(-z));
const logit = (p) => Math.log(p / (1 - p));
const clamp = (z, reach = REACH) => Math.max(-reach, Math.min(reach, z));
const sum = (tally, keep = () => true) => tally.reduce((n, [z, w]) => (keep(z) ? n + w : n), 0);
const figure = (value, digits = 0) =>
  value.toLocaleString("en", { minimumFractionDigits: digits, maximumFractionDigits: digits });
const percent = (share) => (Number.isFinite(share) ? `${figure(100 * share, 1)}%` : "–");
const probability = (z) => sigmoid(z).toFixed(Math.abs(z) > 6 ? 5 : 3);

const total = sum(data.ham) + sum(data.spam);
const fileRate = sum(data.spam) / total;
// Kept apart from the sliders, which round and have ends.
const start = { rate: logit(fileRate) };
for (const [name, p] of Object.entries(data.thresholds)) start[name] = logit(p);
const state = { ...start };
const unit = (name) => (name === "rate" ? 100 : 1);
let costs = data.costs;

function traffic() {
  const rate = sigmoid(state.rate);
  const shift = inputs.recalibrate.checked ? state.rate - logit(data.calibrated_rate) : 0;
  const scaled = (tally, share) => {
    const scale = (total * share) / sum(tally);
    return tally.map(([z, count]) => [z + shift, count * scale]);
  };
  const spam = inputs.drift.checked ? data.attacks[inputs.attack.selectedIndex].spam : data.spam;
  return { ham: scaled(data.ham, 1 - rate), spam: scaled(spam, rate) };
}

function decide({ ham, spam }, block, held = () => false) {
  const blocked = (z) => z >= block && !held(z), delivered = (z) => z < block && !held(z);
  const [tp, fn] = [sum(spam, blocked), sum(spam, delivered)];
  const [fp, tn] = [sum(ham, blocked), sum(ham, delivered)];
  const reviews = sum(spam, held) + sum(ham, held);
  const cost = fp * costs.blocked_ham + fn * costs.missed_spam + reviews * costs.review;
  return { tp, fn, fp, tn, reviews, cost: (1000 * cost) / total };
}

const bestThreshold = () => Math.log(costs.blocked_ham / costs.missed_spam);
const x = (z) => LEFT + ((clamp(z) + REACH) / (2 * REACH)) * (RIGHT - LEFT);
const text = (left, top, words, anchor = "middle") =>
  `<text x="${left}" y="${top}" text-anchor="${anchor}">${words}</text>`;
const upright = (z, look) => `<path d="M${x(z)} ${TOP - 8}V${BOTTOM}" ${look}/>`;

// Axes whose heights grow with the logarithm, up to `most`.
function frame(most, title) {
  const y = (value) => BOTTOM - (Math.log1p(value) / Math.log1p(Math.max(most, 1))) * (BOTTOM - TOP);
  let axes = text((LEFT + RIGHT) / 2, 243, title);
  for (let tick = 0; tick <= most; tick = tick ? tick * 10 : 1) {
    if (tick === 1) continue;
    axes += `<path d="M${LEFT} ${y(tick)}H${RIGHT}" stroke="var(--rule)"/>`;
    axes += text(LEFT - 7, y(tick) + 4, figure(tick), "end");
  }
  for (const p of [0.0001, 0.01, 0.5, 0.99, 0.9999]) axes += text(x(logit(p)), BOTTOM + 19, p);
  return { y, axes };
}

function drawScores({ ham, spam }) {
  const binned = (tally) => {
    const bins = Array((2 * REACH) / BIN).fill(0);
    for (const [z, w] of tally) bins[Math.min(Math.floor((clamp(z) + REACH) / BIN), bins.length - 1)] += w;
    return bins;
  };
  const classes = { ham: binned(ham), spam: binned(spam) };
  const { y, axes } = frame(Math.max(...classes.ham, ...classes.spam), "Probability of spam given");
  let svg = `${axes}<path d="M${x(state.low)} ${TOP - 8}H${x(state.high)}V${BOTTOM}H${x(state.low)}z"
    fill="var(--band)" opacity="0.3"/>`;
  for (const [name, bins] of Object.entries(classes)) {
    const steps = bins.map((count, bin) => `V${y(count)}H${x((bin + 1) * BIN - REACH)}`).join("");
    svg += `<path d="M${LEFT} ${BOTTOM}${steps}V${BOTTOM}z" fill="var(--${name})" opacity="0.7"/>`;
  }
  for (const [name, colour] of [["low", "#b8860b"], ["high", "#b8860b"], ["block", "var(--ink)"]]) {
    svg += upright(state[name], `stroke="${colour}" stroke-width="2"`);
    svg += `<circle data-handle="${name}" cx="${x(state[name])}" cy="${TOP - 14}" r="8"
      fill="${colour}" stroke="#fff" stroke-width="2"/>`;
  }
  scoreChart.innerHTML = svg;
}

function drawCosts(messages, cost) {
  const curve = Array.from({ length: 121 }, (_, step) => (step / 60 - 1) * REACH)
    .map((z) => [z, decide(messages, z).cost]);
  const { y, axes } = frame(Math.max(...curve.map(([, height]) => height)), "Threshold");
  document.getElementById("lab-costs").innerHTML = `${axes}
    ${upright(bestThreshold(), 'stroke="var(--muted)" stroke-dasharray="4 3"')}
    ${text(x(bestThreshold()), TOP - 13, "τ*")}
    <polyline points="${curve.map(([z, height]) => `${x(z)},${y(height)}`).join(" ")}"
      fill="none" stroke="var(--blue)" stroke-width="2"/>
    <circle cx="${x(state.block)}" cy="${y(cost)}" r="5" fill="var(--ink)"/>`;
}

// The box being typed in is left as it is.
function update(typedIn) {
  const messages = traffic();
  const plain = decide(messages, state.block);
  const reviewed = decide(messages, state.block, (z) => state.low < z && z < state.high);
  const errors = plain.fp + plain.fn;
  const shown = {
    block: probability(state.block),
    low: probability(state.low),
    high: probability(state.high),
    best: probability(bestThreshold()),
    rate: percent(sigmoid(state.rate)),
    recall: percent(plain.tp / (plain.tp + plain.fn)),
    precision: percent(plain.tp / (plain.tp + plain.fp)),
    cost: figure(plain.cost, 1),
    bestCost: figure(decide(messages, bestThreshold()).cost, 1),
    held: `${figure(reviewed.reviews)}, with ${figure(errors - reviewed.fp - reviewed.fn)} of ${figure(errors)} errors`,
    reviewedCost: figure(reviewed.cost, 1),
  };
  for (const place of lab.querySelectorAll("[data-show]")) place.textContent = shown[place.dataset.show];
  for (const cell of lab.querySelectorAll("[data-cell]")) cell.textContent = figure(plain[cell.dataset.cell]);
  for (const [name, z] of Object.entries(state)) {
    inputs[name].value = clamp(z);
    inputs[name].setAttribute("aria-valuetext", shown[name]);
    const box = inputs[`typed-${name}`];
    if (box !== typedIn) box.value = parseFloat(shown[name]);
  }
  drawScores(messages);
  drawCosts(messages, plain.cost);
}

function move(name, z) {
  state[name] = z;
  if (name === "low") state.high = Math.max(state.high, z);
  if (name === "high") state.low = Math.min(state.low, z);
}

form.addEventListener("submit", (event) => event.preventDefault());
form.addEventListener("input", ({ target }) => {
  if (target.name in state) move(target.name, target.valueAsNumber);
  const typed = target.validity.valid && target.dataset.typed;
  // 0 and 1 have no log-odds. Past 30 lies no score.
  if (typed) move(typed, clamp(logit(target.valueAsNumber / unit(typed)), 31));
  if (target.name in costs && target.validity.valid) costs = { ...costs, [target.name]: target.valueAsNumber };
  if (target.name === "attack") inputs.drift.checked = true;
  update(target);
});

inputs.restart.addEventListener("click", () => {
  form.reset();
  Object.assign(state, start);
  costs = data.costs;
  update();
});

inputs.optimal.addEventListener("click", () => {
  const low = costs.review / costs.missed_spam, high = 1 - costs.review / costs.blocked_ham;
  state.block = bestThreshold();
  [state.low, state.high] = low < high ? [logit(low), logit(high)] : [state.block, state.block];
  update();
});

let dragged = null;
function pointedScore({ clientX, clientY }) {
  const point = new DOMPoint(clientX, clientY).matrixTransform(scoreChart.getScreenCTM().inverse());
  return clamp(((point.x - LEFT) / (RIGHT - LEFT)) * 2 * REACH - REACH);
}
scoreChart.addEventListener("pointerdown", (event) => {
  const distance = (name) => Math.abs(clamp(state[name]) - pointedScore(event));
  dragged = ["block", "low", "high"].reduce((a, b) => (distance(b) < distance(a) ? b : a));
  scoreChart.setPointerCapture(event.pointerId);
});
scoreChart.addEventListener("pointermove", (event) => {
  if (!dragged) return;
  move(dragged, pointedScore(event));
  update();
});
scoreChart.addEventListener("lostpointercapture", () => (dragged = null));

update();
lab.hidden = false;
