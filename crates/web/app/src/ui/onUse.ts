import { type ComponentProps, type ComponentType, type FunctionComponent, lazy } from "react";

/** The component `name` of a module that is fetched when it is first drawn, inside a `Suspense`. */
// eslint-disable-next-line @typescript-eslint/no-explicit-any -- React's own bound for any component
export function onUse<Name extends string, Module extends Record<Name, ComponentType<any>>>(
  load: () => Promise<Module>,
  name: Name,
): FunctionComponent<ComponentProps<Module[Name]>> {
  return lazy<ComponentType<ComponentProps<Module[Name]>>>(async () => ({ default: (await load())[name] }));
}
