import type { HeldCredential, Problem } from "./types";

/** Something that went wrong, as a person is told of it: `message` is the cause. */
export class Failure extends Error {
  constructor(
    cause: string,
    readonly remedy: string,
    readonly status = 0,
    readonly code = "",
    /** What a message was held for. */
    readonly credentials: HeldCredential[] = [],
  ) {
    super(cause);
  }

  static unreachable() {
    return new Failure(
      "The server could not be reached.",
      "Check your connection and that Rowhouse is running, then try again.",
    );
  }

  /** One that came over a socket. */
  static of({ detail, remedy, status, code }: Problem) {
    return new Failure(detail, remedy, status, code);
  }

  /** Reads an error reply, which a proxy in front of the server may have written. */
  static fromReply(status: number, body: string) {
    const problem = parseProblem(body);
    if (problem)
      return new Failure(problem.detail, problem.remedy, status, problem.code, problem.credentials);
    const remedy = "Try again. If it goes on, ask the operator to check the server and any proxy before it.";
    return new Failure(`The server answered with status ${status}.`, remedy, status);
  }

  static from(error: unknown) {
    if (error instanceof Failure) return error;
    const cause = error instanceof Error ? error.message : String(error);
    return new Failure(`The app hit an unexpected error: ${cause}`, "Reload the page and try again.");
  }
}

function parseProblem(body: string): Problem | undefined {
  try {
    const value = JSON.parse(body) as Problem;
    return typeof value.detail === "string" && typeof value.remedy === "string" ? value : undefined;
  } catch {
    return undefined;
  }
}
