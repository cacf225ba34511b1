import type { Api } from "../api/types";

export interface Preset {
  label: string;
  /** What the provider is called here, until the operator says otherwise. */
  name: string;
  api: Api;
  url: string;
}

export const presets: [Preset, ...Preset[]] = [
  { label: "Anthropic", name: "anthropic", api: "anthropic", url: "https://api.anthropic.com" },
  { label: "OpenAI", name: "openai", api: "openai", url: "https://api.openai.com/v1" },
  {
    label: "Gemini",
    name: "gemini",
    api: "openai",
    url: "https://generativelanguage.googleapis.com/v1beta/openai",
  },
  { label: "OpenRouter", name: "openrouter", api: "openai", url: "https://openrouter.ai/api/v1" },
  { label: "Ollama", name: "ollama", api: "openai", url: "http://127.0.0.1:11434/v1" },
  { label: "Other", name: "custom", api: "openai", url: "" },
];
