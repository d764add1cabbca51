// An agent on the Vercel AI SDK, with the tools and the command line of ../helpdesk.py.
import { parseArgs } from "node:util";
import { createAnthropic } from "@ai-sdk/anthropic";
import { createOpenAI } from "@ai-sdk/openai";
import { generateText, stepCountIs, streamText, tool } from "ai";
import { z } from "zod";

const { values: options, positionals: prompts } = parseArgs({
  allowPositionals: true,
  options: { stream: { type: "boolean" }, api: { type: "string", default: "responses" }, model: { type: "string" } },
});
if (!prompts.length) prompts.push("Order A-1001 arrived broken. Look it up, give it high priority and refund it.");

const { env } = process;
const toCallgate = (prefix) => ({
  baseURL: env[`${prefix}_BASE_URL`] || "http://127.0.0.1:8440/v1",
  apiKey: env[`${prefix}_API_KEY`] || "placeholder",
});
const models = {
  responses: (name = "gpt-6.1-terra") => createOpenAI(toCallgate("OPENAI")).responses(name),
  chat: (name = "gpt-4.1") => createOpenAI(toCallgate("OPENAI")).chat(name),
  messages: (name = "claude-sonnet-5-6") => createAnthropic(toCallgate("ANTHROPIC"))(name),
};

const helpdeskTool = (name, description, fields, result) =>
  tool({
    description,
    inputSchema: z.object({ order_id: z.string(), ...fields }),
    execute: async (input) => {
      console.log(`\nran ${name} ${JSON.stringify(input)}`);
      return { id: input.order_id, ...result(input) };
    },
  });

const settings = {
  model: models[options.api](options.model),
  system: "You work at a shop's help desk. Use the tools, and say so when one fails.",
  stopWhen: stepCountIs(10),
  experimental_telemetry: { isEnabled: false },
  tools: {
    get_order: helpdeskTool("get_order", "Look up an order.", {}, () => ({ status: "delivered", total: 40 })),
    set_priority: helpdeskTool(
      "set_priority",
      "Set how soon the help desk deals with an order.",
      { priority: z.enum(["low", "medium", "high"]) },
      ({ priority }) => ({ priority }),
    ),
    refund_order: helpdeskTool("refund_order", "Refund an amount in whole euros.", { amount: z.int() }, ({ amount }) => ({
      refunded: amount,
    })),
  },
};

async function answer(messages) {
  if (!options.stream) {
    const result = await generateText({ ...settings, messages });
    process.stdout.write(result.text);
    return result.response.messages;
  }
  // streamText never throws: an error is one more part of the stream.
  const result = streamText({ ...settings, messages, onError() {} });
  for await (const part of result.fullStream) {
    if (part.type === "text-delta") process.stdout.write(part.text);
    if (part.type === "error") throw part.error;
  }
  return (await result.response).messages;
}

const history = [];
for (const content of prompts) {
  history.push({ role: "user", content });
  try {
    history.push(...(await answer(history)));
  } catch (error) {
    console.error(`error: ${error instanceof Error ? error : JSON.stringify(error)}`);
    process.exitCode = 1;
  }
  console.log();
}
