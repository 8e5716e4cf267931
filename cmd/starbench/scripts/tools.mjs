import * as z from "zod";

const User = z.object({ id: z.int(), name: z.string(), email: z.string(), score: z.number(), active: z.boolean() });

const structured = (output) => ({ content: [{ type: "text", text: JSON.stringify(output) }], structuredContent: output });

// Both major versions of the SDK register tools in this way.
export function withTools(server) {
  server.registerTool("add", {
    description: "Add two integers.",
    inputSchema: z.object({ a: z.int(), b: z.int() }),
    outputSchema: z.object({ sum: z.int() }),
  }, async ({ a, b }) => structured({ sum: a + b }));

  server.registerTool("users", {
    description: "List users.",
    inputSchema: z.object({ count: z.int() }),
    outputSchema: z.object({ users: z.array(User) }),
  }, async ({ count }) => structured({
    users: Array.from({ length: count }, (_, i) => (
      { id: i, name: `user ${i}`, email: `user${i}@example.com`, score: i / 2, active: i % 2 === 0 }
    )),
  }));

  server.registerTool("revision", {
    description: "Return the revision of this file that is loaded.",
  }, async () => ({ content: [{ type: "text", text: "revision-0" }] }));

  return server;
}
