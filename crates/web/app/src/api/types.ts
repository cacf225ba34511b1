// Short names for the types that `npm run schema` generates from the OpenAPI document.
import type { components } from "./schema";

type Schemas = components["schemas"];

export type Agent = Schemas["Agent"];
export type Api = Schemas["Api"];
export type BoxInfo = Schemas["BoxInfo"];
export type Conversation = Schemas["Conversation"];
export type Delta = Schemas["Delta"];
export type Event = Schemas["Event"];
export type FileEntry = Schemas["FileEntry"];
export type FoundKey = Schemas["FoundKey"];
export type Frame = Schemas["Frame"];
export type Invitation = Schemas["Invitation"];
export type InvitePreview = Schemas["InvitePreview"];
export type Me = Schemas["Me"];
export type Member = Schemas["Member"];
export type Problem = Schemas["Problem"];
export type Provider = Schemas["Provider"];
export type Role = Schemas["Role"];
export type Token = Schemas["Token"];
export type ToolCall = Schemas["ToolCall"];
export type UsageDay = Schemas["UsageDay"];
