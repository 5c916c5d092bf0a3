use super::*;

#[tokio::test]
async fn a_fix_that_is_found_only_after_the_reopening_does_not_count() {
    let fixture = Fixture::new().await;
    let store = &fixture.store;
    let reopened = Trigger {
        cause: Cause::Reopened,
        ..label(1, 1)
    };
    store.open_score(&reopened).await.unwrap();
    fixture.admit(reopened.clone()).await;
    for (closing, fixed) in [(0, 0), (i64::MAX, 1)] {
        store
            .record_fix(&reopened, closing, "abc", None)
            .await
            .unwrap();
        assert_eq!(store.scores().await.unwrap()[0].fixed, fixed);
    }
}

#[tokio::test]
async fn a_notice_is_sent_once_and_a_merge_is_counted_once() {
    let Fixture { store, _folder, .. } = Fixture::new().await;
    let trigger = label(1, 7);
    let notice = Notice {
        news: News::Held,
        subject: "job 1".into(),
        issue: Some(((&trigger).into(), "acme/shop".into())),
        job: Some(1),
        words: None,
    };
    for is_new in [true, false] {
        store.add_notice(&notice).await.unwrap();
        let due = store.claim_notice(Duration::ZERO).await.unwrap();
        assert_eq!(due.is_some(), is_new);
        assert_eq!(
            store.drop_notices(Duration::ZERO).await.unwrap(),
            u64::from(is_new)
        );
    }
    store.open_score(&trigger).await.unwrap();
    for pull in [8, 8, 9] {
        store
            .record_pull(&trigger, pull, Some("same"))
            .await
            .unwrap();
        store.record_merge(&trigger, 8, Some("same")).await.unwrap();
    }
    let counted = store.scores().await.unwrap().remove(0).pull_requests;
    assert_eq!(
        (counted.opened, counted.merged, counted.merged_unchanged),
        (2, 1, 1)
    );
}

#[tokio::test]
async fn the_score_adds_up_by_repository_and_by_day() {
    let fixture = Fixture::new().await;
    let store = &fixture.store;
    for (issue, rank) in [(1, Some(1)), (2, Some(4)), (3, None)] {
        let trigger = label(1, issue);
        store.open_score(&trigger).await.unwrap();
        store.record_fix(&trigger, 0, "abc", rank).await.unwrap();
        store.record_thumbs(&trigger, 2, 1).await.unwrap();
    }
    let open = label(1, 4);
    fixture.admit(open.clone()).await;
    store.open_score(&open).await.unwrap();
    store.set_wanted(&open).await.unwrap();
    store.save_spoken((&open).into(), true, None).await.unwrap();
    let score = store.scores().await.unwrap().remove(0);
    assert_eq!(
        [
            score.answered,
            score.fixed,
            score.hits,
            score.hits_within_5,
            score.thumbs_up
        ],
        [4, 3, 1, 2, 6]
    );
    assert_eq!(
        store.hits_by_day(0).await.unwrap(),
        [(now() / DAY_MS, 3, 1)]
    );
    assert_eq!(
        (
            store.spend_by_day(0).await.unwrap().len(),
            store.runs(&open).await.unwrap().len()
        ),
        (0, 0)
    );
    assert!(store.claim_count(LONG, LONG).await.unwrap().is_none());
    assert_eq!(
        store
            .claim_count(LONG, Duration::ZERO)
            .await
            .unwrap()
            .unwrap()
            .trigger
            .issue,
        4
    );
}
