import { Link } from "@tanstack/react-router";

/** Stands where a schedule's or a trigger's prompt would. */
export function StartedWorkflow({ workflow }: { workflow: string }) {
  return (
    <>
      Starts the workflow{" "}
      <Link to="/workshop/workflows/$workflow" params={{ workflow }} className="underline">
        {workflow}
      </Link>
    </>
  );
}
