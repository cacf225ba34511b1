import { useQuery } from "@tanstack/react-query";

import { useMe } from "../account/session";
import { rememberTeam } from "../api/team";
import { SelectField } from "../ui/Field";
import { teamsQuery } from "./queries";

/** For a page outside the app's frame. It is shown only to someone in several teams. */
export function TeamField() {
  const me = useMe();
  const { data: teams = [] } = useQuery(teamsQuery);
  if (teams.length < 2) return null;
  return (
    <SelectField
      label="Team"
      hint="You have a box of your own in each of your teams."
      value={me.team}
      onChange={({ target }) => {
        rememberTeam(target.value);
        location.reload();
      }}
    >
      {teams.map(({ id, name }) => (
        <option key={id}>{name}</option>
      ))}
    </SelectField>
  );
}
