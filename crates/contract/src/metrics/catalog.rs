//! Every metric. The watcher passes on no other, and `docs/monitoring.md` lists them.

use super::Kind::{Counter, Gauge, Histogram};
use super::Metric;

const TURN_BOUNDS: &[f64] = &[1.0, 2.5, 5.0, 10.0, 30.0, 60.0, 120.0, 300.0, 900.0, 3600.0];

/// From a native box to a pod whose image must be downloaded.
const START_BOUNDS: &[f64] = &[0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1.0, 2.5, 5.0, 10.0, 30.0, 60.0, 300.0];

/// From a write to a cgroup to a call to a busy engine.
const WAKE_BOUNDS: &[f64] = &[0.001, 0.005, 0.025, 0.1, 0.5, 2.5];

macro_rules! metrics {
    ($($constant:ident: $kind:expr, $name:literal $([$label:literal])?, $help:literal;)*) => {
        $(
            #[doc = $help]
            pub const $constant: Metric = Metric {
                name: concat!("rowhouse_", $name),
                kind: $kind,
                label: metrics!(@label $($label)?),
                help: $help,
            };
        )*

        pub static ALL: &[Metric] = &[$($constant),*];
    };
    (@label) => { None };
    (@label $label:literal) => { Some($label) };
}

metrics! {
    // The watcher's own.
    UP: Gauge, "up", "Whether the process answered the watcher";
    HOST_CPUS: Gauge, "host_cpus", "The processors of the watcher's machine";
    HOST_CPU_SECONDS: Counter, "host_cpu_seconds_total" ["mode"], "The time of all those processors";
    HOST_MEMORY: Gauge, "host_memory_bytes", "That machine's memory";
    HOST_MEMORY_AVAILABLE: Gauge, "host_memory_available_bytes", "What of it programs could still take";
    OTLP_PUSHES: Counter, "otlp_pushes_total" ["outcome"], "Pushes to the OTLP receiver";

    // Each process's.
    PROCESS_START_TIME: Gauge, "process_start_time_seconds", "When the process started";
    PROCESS_CPU_SECONDS: Counter, "process_cpu_seconds_total", "The processor time that it has used";
    PROCESS_MEMORY: Gauge, "process_memory_bytes", "Its resident memory";
    DISK_SIZE: Gauge, "disk_size_bytes", "The size of the disk that its data is on";
    DISK_FREE: Gauge, "disk_free_bytes", "What is free of that disk";

    // The orchestrator's.
    BOXES: Gauge, "boxes", "The boxes that run, hibernate or are starting";
    BOXES_HIBERNATED: Gauge, "boxes_hibernated", "Those of them that hibernate";
    BOXES_LIMIT: Gauge, "boxes_limit", "The most that may";
    BOX_STARTS: Counter, "box_starts_total" ["outcome"], "Tries to start a box";
    BOX_START_SECONDS: Histogram(START_BOUNDS), "box_start_duration_seconds", "How long a box took to start";
    BOX_WAKE_SECONDS: Histogram(WAKE_BOUNDS), "box_wake_duration_seconds", "How long a hibernated box took to thaw";
    BOX_DEATHS: Counter, "box_deaths_total", "Boxes that ended without being stopped";
    BOX_UP: Gauge, "box_up" ["box"], "One for as long as the box runs or hibernates";
    BOX_BUSY: Gauge, "box_busy" ["box"], "Whether a turn, a command or a terminal holds it";
    BOX_HIBERNATED: Gauge, "box_hibernated" ["box"], "Whether it hibernates";
    BOX_START_TIME: Gauge, "box_start_time_seconds" ["box"], "When it started";
    BOX_CPU_SECONDS: Counter, "box_cpu_seconds_total" ["box"], "The processor time that it has used";
    BOX_MEMORY: Gauge, "box_memory_bytes" ["box"], "The memory that it uses";
    BOX_MEMORY_LIMIT: Gauge, "box_memory_limit_bytes" ["box"], "The memory that it may use";
    BOX_OOM_KILLS: Counter, "box_oom_kills_total" ["box"], "Its processes that were killed for want of memory";
    BOX_DISK: Gauge, "box_disk_bytes" ["box"], "The disk that its home takes";

    // The edge's.
    DATABASE_UP: Gauge, "database_up", "Whether the database answered the edge";
    HTTP_RESPONSES: Counter, "http_responses_total" ["status"], "Responses on the public port";
    TURNS: Counter, "turns_total" ["outcome"], "Turns that have ended";
    TURNS_RUNNING: Gauge, "turns_running", "Turns that have not";
    TURN_SECONDS: Histogram(TURN_BOUNDS), "turn_duration_seconds", "How long a turn took";
    OPERATIONS: Counter, "operations_total" ["state"], "Operations that have ended";
    WORKFLOW_RUNS: Counter, "workflow_runs_total" ["state"], "Runs of workflows that have ended";
    WORKFLOW_STEPS: Counter, "workflow_steps_total" ["kind"], "Tries of workflows' steps that were begun";
    TOOL_CALLS: Counter, "tool_calls_total" ["tool"], "Tool calls in turns";
    TOOL_ERRORS: Counter, "tool_errors_total", "Those of them that ended in an error";
    MODEL_CALLS: Counter, "model_calls_total" ["model"], "Calls to a model that were charged";
    INPUT_TOKENS: Counter, "model_input_tokens_total" ["model"], "The tokens that they sent";
    OUTPUT_TOKENS: Counter, "model_output_tokens_total" ["model"], "The tokens that they got back";
    COST: Counter, "model_cost_dollars_total" ["model"], "What they cost, where the model has a price";
    REFUSALS: Counter, "refusals_total" ["kind"], "What a rule, a policy, a budget or a quota refused";
    GUARDIAN_HOLDS: Counter, "guardian_holds_total", "Cards that the Guardian has raised";
    BACKUP_SUCCESS_TIME: Gauge, "backup_success_time_seconds", "When the last whole backup ended, or zero";
    BACKUP_FAILING: Gauge, "backup_failing", "Whether the last backup to the folder failed or is incomplete";
    BACKUP_INTERVAL: Gauge, "backup_interval_seconds", "The time between scheduled backups, or zero";

    // The broker's.
    PROVIDER_CALLS: Counter, "provider_calls_total" ["outcome"], "Calls that the gateway sent to a provider";
}
