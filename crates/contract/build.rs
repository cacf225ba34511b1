//! Generates the gRPC code. `protox` parses the contracts, so no `protoc` is needed.

fn main() -> Result<(), Box<dyn std::error::Error>> {
    println!("cargo::rerun-if-changed=proto");
    let contracts = std::fs::read_dir("proto")?.map(|entry| entry.map(|entry| entry.path()));
    let mut contracts = contracts.collect::<Result<Vec<_>, _>>()?;
    contracts.sort();
    tonic_prost_build::configure()
        .bytes(".rowhouse.v1.Attachment")
        .bytes(".rowhouse.v1.ExecInput")
        .bytes(".rowhouse.v1.ExecOutput")
        .bytes(".rowhouse.v1.PortInput")
        .bytes(".rowhouse.v1.PortOutput")
        .bytes(".rowhouse.v1.Screenshot")
        .bytes(".rowhouse.v1.McpPost")
        .bytes(".rowhouse.v1.McpReply")
        .bytes(".rowhouse.v1.FileDownload")
        .bytes(".rowhouse.v1.FileUpload")
        .bytes(".rowhouse.v1.ConnectorInput")
        .bytes(".rowhouse.v1.ConnectorOutput")
        .bytes(".rowhouse.v1.ImagePiece")
        .bytes(".rowhouse.v1.LayerPiece")
        .bytes(".rowhouse.v1.BotUpload")
        .bytes(".rowhouse.v1.BotAnswer")
        .bytes(".rowhouse.v1.BotFile")
        .bytes(".rowhouse.v1.VoiceNote")
        // A draft holds a secret in the clear; `lib.rs` gives it a `Debug` that leaves that out.
        .skip_debug([".rowhouse.v1.ProviderDraft", ".rowhouse.v1.SecretDraft", ".rowhouse.v1.ConnectorDraft"])
        .skip_debug([
            ".rowhouse.v1.GuestNetwork",
            ".rowhouse.v1.WebSearchDraft",
            ".rowhouse.v1.RegistryLogin",
        ])
        .skip_debug([".rowhouse.v1.IdpDraft", ".rowhouse.v1.TotpSeed", ".rowhouse.v1.BotDraft"])
        .skip_debug([
            ".rowhouse.v1.PushSubscriptionDraft",
            ".rowhouse.v1.PushMessage",
            ".rowhouse.v1.DepotKey",
        ])
        .compile_fds(protox::compile(contracts, ["proto"])?)?;
    Ok(())
}
