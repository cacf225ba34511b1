import { queryOptions } from "@tanstack/react-query";

import { api, bodyOf } from "../api/client";
import type { components } from "../api/schema";

type Schemas = components["schemas"];

export type DevicePreview = Schemas["DevicePreview"];
export type IdentityProvider = Schemas["IdentityProvider"];
export type SecondFactorSeed = Schemas["SecondFactorSeed"];
export type SignInMethods = Schemas["SignInMethods"];
export type SsoOffer = Schemas["SsoOffer"];
export type SsoRule = Schemas["SsoRule"];
export type TokenScope = Schemas["TokenScope"];

export const methodsQuery = queryOptions({
  queryKey: ["sign-in"],
  queryFn: () => bodyOf(api.GET("/api/v1/me/sign-in")),
});
