import { useMe } from "../account/session";
import { ModeSection } from "./ModeSection";
import { Openings } from "./Openings";
import { Rules } from "./Rules";
import { WebSearch } from "./WebSearch";

export function Internet() {
  const { operator } = useMe();
  return (
    <>
      <ModeSection />
      <Rules />
      <WebSearch />
      {operator && <Openings />}
    </>
  );
}
