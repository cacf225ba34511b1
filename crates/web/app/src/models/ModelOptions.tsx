import type { Model } from "../api/types";

export function ModelOptions({ models }: { models: Model[] }) {
  return models.map(({ id, name, provider, scope }) => (
    <option key={id} value={id}>
      {name} ({scope === "member" ? `your ${provider}` : provider})
    </option>
  ));
}
