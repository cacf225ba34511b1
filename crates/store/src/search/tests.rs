//! What is found, and in which order, on both databases.

use super::*;
use crate::Store;
use crate::testing::on_both;

/// Each entry's id is its text's start.
async fn put(store: &Store, owner: &str, texts: &[&str]) {
    let mut writer = store.write().await.unwrap();
    for text in texts {
        let id = &format!("{owner}:{}", rowhouse_contract::text::head(text, 60));
        let (member, agent, conversation) = Default::default();
        let entry = SearchEntry { owner, kind: "note", id, part: 0, text, member, agent, conversation };
        writer.put_search_entry(entry).await.unwrap();
    }
    writer.commit().await.unwrap();
}

async fn found(store: &Store, owners: &[&str], query: &str, needs: Needs) -> Vec<String> {
    let hits =
        store.read().search(Search { owners, kinds: &["note"], query, needs, limit: 10 }).await.unwrap();
    hits.into_iter().map(|hit| hit.id.split_once(':').unwrap().1.to_owned()).collect()
}

#[tokio::test]
async fn text_is_found_as_people_type_it_and_a_query_is_never_syntax() {
    let cases: &[(&str, &[&str], &[&str])] = &[
        ("Crème brûlée in Łódź", &["creme BRULEE", "cre\u{300}me", "lodz"], &["creme cake"]),
        ("Die Straße, ＦＵＬＬ ﬁt", &["strasse", "full fit"], &[]),
        ("We deployed the boxes", &["deploying", "box", "depl"], &["de", "eploy"]),
        ("请取消我的订单v2", &["取消", "订单", "消", "取消我的", "v2"], &["消取"]),
        ("東京のガイド", &["ｶﾞｲﾄﾞ", "東京"], &["カイト"]),
        ("서울에서 만나요", &["서울"], &[]),
        ("ΟΔΌΣ и Ёлка", &["οδος", "елка"], &[]),
        ("किताब पढ़ो", &["किताब"], &["कताब"]),
        (
            "left or right, not near",
            &["left OR", "NOT near", "\"left", "left* -right", "'left' & !(right):*", "left\0\\"],
            &["left OR up"],
        ),
        ("src/main.rs:42 failed", &["main.rs", "42"], &["", " ", "*", "\"\"", "\0", "🙂"]),
    ];
    on_both(async |store| {
        put(&store, "ada", &cases.iter().map(|case| case.0).collect::<Vec<_>>()).await;
        for (text, finding, missing) in cases {
            for query in *finding {
                assert_eq!(found(&store, &["ada"], query, Needs::AllWords).await, [*text], "{query}");
            }
            for query in *missing {
                assert_eq!(found(&store, &["ada"], query, Needs::AllWords).await, [""; 0], "{query}");
            }
        }

        let varied: String = (0..100_000).map(|number| format!("w{number} ")).collect();
        let repetitive = format!("{} {}before\0after", "x".repeat(1 << 20), "again ".repeat(50_000));
        put(&store, "bo", &[&varied, &repetitive, "…"]).await;
        for query in ["w5000", "before after", &"x".repeat(5000), &varied] {
            assert_eq!(found(&store, &["bo"], query, Needs::AllWords).await.len(), 1);
        }
    })
    .await;
}

#[tokio::test]
async fn only_the_newest_matches_are_ranked() {
    on_both(async |store| {
        let texts: Vec<_> = (0..=CANDIDATES).map(|number| format!("tea n{number}")).collect();
        put(&store, "ada", &["milk"]).await;
        put(&store, "ada", &texts.iter().map(String::as_str).collect::<Vec<_>>()).await;
        for (query, needs, ranked) in
            [("tea", Needs::AllWords, CANDIDATES), ("tea milk", Needs::AnyWord, CANDIDATES_OF_A_TERM + 1)]
        {
            let search = Search { owners: &["ada"], kinds: &["note"], query, needs, limit: 1000 };
            let hits = store.read().search(search).await.unwrap();
            assert!(hits.len() == ranked && hits.iter().all(|hit| hit.id != "ada:tea n0"), "{query}");
        }
        assert_eq!(found(&store, &["ada"], "tea n0", Needs::AllWords).await, ["tea n0"]);
    })
    .await;
}

#[tokio::test]
async fn rank_depends_on_the_searched_owners_entries_alone() {
    on_both(async |store| {
        put(&store, "ada", &["the otter", "the fox fox", "the fox", "the fox and the long tale", "the end"])
            .await;
        let ranked = ["the otter", "the fox fox", "the fox", "the fox and the long tale"];
        assert_eq!(found(&store, &["ada"], "fox otter unicorn", Needs::AnyWord).await, ranked);

        // Counted over everyone, otters are now the common thing, and a whole word hides the start `ott`.
        let otters: Vec<String> = (0..CANDIDATES + 1).map(|number| format!("otter ott {number}")).collect();
        put(&store, "bo", &otters.iter().map(String::as_str).collect::<Vec<_>>()).await;
        assert_eq!(found(&store, &["ada"], "fox otter unicorn", Needs::AnyWord).await, ranked);
        assert_eq!(found(&store, &["ada"], "ott", Needs::AllWords).await, ["the otter"]);
        assert_eq!(found(&store, &["ada", "bo"], "end otter", Needs::AnyWord).await[0], "the end");
        assert_eq!(found(&store, &["bo"], "otter", Needs::AllWords).await[0], otters[CANDIDATES]);
        assert_eq!(found(&store, &[], "otter", Needs::AnyWord).await, [""; 0]);

        put(&store, "ada", &["the fox"]).await;
        let mut writer = store.write().await.unwrap();
        writer.remove_search_entry("note", "ada:the fox fox").await.unwrap();
        writer.remove_search_owner("bo").await.unwrap();
        writer.commit().await.unwrap();
        assert_eq!(
            found(&store, &["ada", "bo"], "fox otter", Needs::AnyWord).await,
            [ranked[0], ranked[2], ranked[3]]
        );
    })
    .await;
}

#[tokio::test]
async fn the_words_of_what_was_removed_are_purged_from_the_file() {
    let folder = tempfile::tempdir().unwrap();
    let store = Store::open(folder.path(), None).await.unwrap();
    put(&store, "ada", &["zanzibar"]).await;
    put(&store, "bo", &["kept"]).await;
    let mut writer = store.write().await.unwrap();
    writer.remove_search_owner("ada").await.unwrap();
    writer.commit().await.unwrap();
    store.purge_search_index().await.unwrap();
    store.erase_old_versions().await.unwrap();
    let file =
        String::from_utf8_lossy(&std::fs::read(folder.path().join("rowhouse.db")).unwrap()).into_owned();
    assert!(file.contains("kept") && !file.contains("anzibar"));
}
