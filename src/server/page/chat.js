// Text from the user and from the model only ever becomes text nodes.

const PAUSE_MS = 20; // between two updates of an answer

const element = (id) => document.getElementById(id);

let history = [];
let running = null; // the AbortController of the answer under way

function addChild(parent, tag, className = "", text = "") {
  const child = document.createElement(tag);
  child.className = className;
  child.textContent = text;
  parent.append(child);
  return child;
}

function showError(message) {
  element("error").textContent = message;
  element("error").hidden = !message;
}

async function call(path, options = {}) {
  const key = element("key").value;
  const headers = { "Content-Type": "application/json" };
  if (key) headers.Authorization = `Bearer ${key}`;
  const response = await fetch(path, { ...options, headers });
  if (response.ok) return response;
  if (response.status === 401) {
    element("settings").open = true;
    element("key").focus();
    throw new Error(key ? "The API key is wrong." : "This server needs an API key.");
  }
  const body = await response.json().catch(() => null);
  throw new Error(body?.error?.message ?? `The server answered ${response.status}.`);
}

async function listModels() {
  try {
    const { data } = await (await call("v1/models")).json();
    const names = data.filter((model) => model.task === "generate").map((model) => model.id);
    element("model").replaceChildren(...names.map((name) => new Option(name, name)));
    showError(names.length ? "" : "This server has no language model.");
  } catch (error) {
    showError(error.message);
  }
}

// Gives the chunks that have arrived together, since laying the page out for each would freeze it.
async function* batchesOf(response) {
  const reader = response.body.pipeThrough(new TextDecoderStream()).getReader();
  let rest = "";
  for (let read = await reader.read(); !read.done; read = await reader.read()) {
    const events = (rest + read.value).split("\n\n");
    rest = events.pop();
    const chunks = events
      .filter((event) => event.startsWith("data: {"))
      .map((event) => JSON.parse(event.slice("data: ".length)));
    const failure = chunks.at(-1)?.error && chunks.pop();
    if (chunks.length > 0) yield chunks;
    if (failure) throw new Error(failure.error.message);
    if (events.includes("data: [DONE]")) return;
    await new Promise((resume) => setTimeout(resume, PAUSE_MS));
  }
  throw new Error("The connection was lost.");
}

// The times are the browser's, so they include the queue and the network.
function describeRates(usage, start, firstToken) {
  const rate = (tokens, milliseconds) =>
    `${((1000 * tokens) / Math.max(milliseconds, 1)).toFixed(1)} tokens/s`;
  const cached = usage.prompt_tokens_details.cached_tokens;
  const prefill = rate(usage.prompt_tokens - cached, firstToken - start);
  const decode = rate(Math.max(usage.completion_tokens - 1, 0), performance.now() - firstToken);
  return (
    `prompt: ${usage.prompt_tokens} tokens, ${cached} cached, ${prefill} · ` +
    `answer: ${usage.completion_tokens} tokens, ${decode}`
  );
}

function requestFor(messages) {
  const system = element("system").value;
  return {
    model: element("model").value,
    messages: system ? [{ role: "system", content: system }, ...messages] : messages,
    temperature: element("temperature").valueAsNumber,
    top_k: 40,
    top_p: 0.95,
    min_p: 0.05,
    stream: true,
    stream_options: { include_usage: true, continuous_usage_stats: true },
  };
}

async function streamAnswer(messages, article, answer, signal) {
  const thoughts = addChild(article, "details");
  thoughts.hidden = true;
  addChild(thoughts, "summary", "", "Reasoning");
  const reasoning = addChild(thoughts, "div", "reasoning");
  const content = addChild(article, "div", "content");
  const rates = addChild(article, "div", "rates", "Reading the prompt…");
  rates.ariaHidden = "true"; // a screen reader would read each new rate
  const log = element("messages");
  log.scrollTop = log.scrollHeight;

  const start = performance.now();
  let firstToken;
  const body = JSON.stringify(requestFor(messages));
  const response = await call("v1/chat/completions", { method: "POST", body, signal });
  for await (const chunks of batchesOf(response)) {
    signal.throwIfAborted();
    firstToken ??= performance.now();
    const follows = log.scrollHeight - log.scrollTop - log.clientHeight < 40;
    const choices = chunks.flatMap((chunk) => chunk.choices);
    const added = (part) => choices.map((choice) => choice.delta[part] ?? "").join("");
    thoughts.hidden &&= !added("reasoning_content");
    reasoning.append(added("reasoning_content"));
    content.append(added("content"));
    answer.content += added("content");
    rates.textContent = describeRates(chunks.at(-1).usage, start, firstToken);
    if (choices.some((choice) => choice.finish_reason === "length")) {
      showError("The context is full. Start a new chat.");
    }
    if (follows) log.scrollTop = log.scrollHeight;
  }
}

function setRunning(controller) {
  running = controller;
  element("send").hidden = element("new").disabled = Boolean(controller);
  element("stop").hidden = !controller;
}

async function send() {
  const text = element("text").value;
  if (running || !text.trim()) return;
  const messages = [...history, { role: "user", content: text }];
  const answer = { role: "assistant", content: "" };
  const question = addChild(element("messages"), "article", "user", text);
  const article = addChild(element("messages"), "article", "assistant");
  element("text").value = "";
  showError("");
  setRunning(new AbortController());
  let failed = false;
  try {
    await streamAnswer(messages, article, answer, running.signal);
  } catch (error) {
    failed = true;
    if (error.name !== "AbortError") showError(error.message);
  }
  if (failed && !answer.content) {
    // Nothing came of it, so the message goes back to where it can be changed.
    question.remove();
    article.remove();
    element("text").value = [text, element("text").value].filter(Boolean).join("\n");
  } else {
    history = [...messages, answer];
  }
  setRunning(null);
}

element("composer").addEventListener("submit", (event) => {
  event.preventDefault();
  send();
});
element("text").addEventListener("keydown", (event) => {
  if (event.key === "Enter" && !event.shiftKey && !event.isComposing) {
    event.preventDefault();
    send();
  }
});
element("stop").addEventListener("click", () => running?.abort());
element("new").addEventListener("click", () => {
  history = [];
  element("messages").replaceChildren();
  showError("");
  element("text").focus();
});
element("key").addEventListener("change", listModels);
listModels();
