import { useQuery } from "@tanstack/react-query";
import { useNavigate } from "@tanstack/react-router";
import { useId } from "react";

import { refresh } from "../api/cache";
import { api, bodyOf } from "../api/client";
import { Button } from "../ui/Button";
import { Dialog } from "../ui/Dialog";
import { TextField, verbatim } from "../ui/Field";
import { type Entries, Form } from "../ui/Form";
import { Loaded } from "../ui/Loaded";
import { aboutSuite, suitesQuery } from "./queries";
import { CasesField } from "./SuiteDialog";

interface CaseDialogProps {
  conversation: string;
  /** Of a message in the turn. */
  seq: number;
  onClose: () => void;
}

/** Adds a past turn to a suite, once the member has read over what it expects. */
export function CaseDialog({ conversation, seq, onClose }: CaseDialogProps) {
  const navigate = useNavigate();
  const names = useId();
  const { data: suites = [] } = useQuery(suitesQuery);
  const draft = useQuery({
    queryKey: ["case", conversation, seq],
    queryFn: () =>
      bodyOf(
        api.GET("/api/v1/conversations/{conversation}/case", {
          params: { path: { conversation }, query: { seq } },
        }),
      ),
    gcTime: 0,
  });
  async function add(entries: Entries, agent: string) {
    const body = { text: entries.exact("text"), agent, append: true };
    await api.PUT("/api/v1/suites/{suite}", { ...aboutSuite(entries.text("suite")), body });
    await refresh("suites");
    await navigate({ to: "/workshop/evaluations" });
  }
  return (
    <Dialog wide title="Keep as a case" onClose={onClose}>
      <Loaded query={draft}>
        {({ text, agent }) => (
          <Form
            submit="Add to suite"
            aside={<Button onClick={onClose}>Cancel</Button>}
            onSubmit={(entries) => add(entries, agent)}
          >
            <TextField
              label="Suite"
              name="suite"
              list={names}
              defaultValue={agent}
              hint="One of yours, or a new name."
              autoComplete="off"
              required
              {...verbatim}
            />
            <datalist id={names}>
              {suites
                .filter((suite) => suite.agent === agent && !suite.workflow)
                .map(({ name }) => (
                  <option key={name} value={name} />
                ))}
            </datalist>
            <CasesField
              label="Case"
              text={text}
              hint="It expects the same again, and a model judges that. If the answer was wrong, say in the rubric what is right. A check such as contains costs nothing."
            />
          </Form>
        )}
      </Loaded>
    </Dialog>
  );
}
