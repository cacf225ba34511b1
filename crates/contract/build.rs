//! Generates the gRPC code. `protox` parses the contracts, so no `protoc` is needed.

const CONTRACTS: [&str; 4] = ["conversation.proto", "guest.proto", "orchestrator.proto", "broker.proto"];

fn main() -> Result<(), Box<dyn std::error::Error>> {
    println!("cargo::rerun-if-changed=proto");
    tonic_prost_build::configure()
        .bytes(".rowhouse.v1.ExecInput")
        .bytes(".rowhouse.v1.ExecOutput")
        .bytes(".rowhouse.v1.FileDownload")
        .bytes(".rowhouse.v1.FileUpload")
        // A draft holds a key in the clear; `lib.rs` gives it a `Debug` that leaves the key out.
        .skip_debug([".rowhouse.v1.ProviderDraft"])
        .compile_fds(protox::compile(CONTRACTS, ["proto"])?)?;
    Ok(())
}
