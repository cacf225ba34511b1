// Skills and shared folders are both bundles to the API.
import { queryOptions } from "@tanstack/react-query";

import { allOf, api } from "../api/client";
import { Failure } from "../api/failure";
import { inTeam } from "../api/team";
import type { Bundle, Scope } from "../api/types";
import { type Place, placeName } from "../scopes/scopes";
import { zip } from "./zip";

export type Kind = Bundle["kind"];

/** The server's own limits, which spare the browser reading a folder that would be refused. */
const FOLDER_FILES = 1_000;
const FOLDER_MIB = 32;

/** The server leaves these out as well. They can be most of a folder. */
const BULKY_LITTER = /\/(\.git|__pycache__)\//;

export const bundlesQuery = queryOptions({
  queryKey: ["library"],
  queryFn: () => allOf((query) => api.GET("/api/v1/library", { params: { query } })),
});

export function at({ id }: Bundle) {
  return { params: { path: { bundle: id } } };
}

export function download({ id }: Bundle) {
  const link = document.createElement("a");
  link.href = inTeam(`/api/v1/library/${id}/zip`);
  link.download = "";
  link.click();
}

/** One thing that a person has chosen: a file, or a folder. */
export interface Source {
  name: string;
  read: () => Promise<File>;
}

export function sourcesOf(files: File[]): Source[] {
  const folder = files[0]?.webkitRelativePath.split("/")[0];
  if (folder) return [{ name: folder, read: () => packed(folder, files) }];
  return files.map((file) => ({ name: file.name, read: () => Promise.resolve(file) }));
}

async function packed(folder: string, all: File[]): Promise<File> {
  const files = all.filter((file) => !BULKY_LITTER.test(file.webkitRelativePath));
  if (files.length > FOLDER_FILES || files.reduce((sum, { size }) => sum + size, 0) > FOLDER_MIB << 20) {
    const cause = `The folder holds more than ${FOLDER_FILES} files, or more than ${FOLDER_MIB} MiB.`;
    throw new Failure(cause, "Leave some out, or split them over several folders.");
  }
  const entries = files.map(async (file) => ({
    path: file.webkitRelativePath,
    bytes: new Uint8Array(await file.arrayBuffer()),
  }));
  return new File([zip(await Promise.all(entries))], `${folder}.zip`);
}

export async function add(kind: Kind, { scope, agent }: Place, file: File) {
  await api.POST("/api/v1/library", {
    params: { query: { kind, scope, agent: agent ?? undefined, file_name: file.name } },
    headers: { "Content-Type": "application/octet-stream" },
    body: "",
    bodySerializer: () => file,
  });
}

/** As in “yours and the team’s”. */
export function owners(scopes: Scope[]): string {
  const whose = (scope: Scope) =>
    scope === "member" ? "yours" : scope === "agent" ? "an agent’s" : `${placeName({ scope })}’s`;
  return scopes.map(whose).join(" and ");
}
