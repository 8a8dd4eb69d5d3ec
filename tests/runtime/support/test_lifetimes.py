import weakref

from wgconv.runtime.support.lifetimes import BoundedCache, Owner


def test_the_oldest_entry_goes_at_the_limit():
    memo = BoundedCache(2)
    for key in "abc":
        memo.put(key, key.upper())
    assert [memo.get(key) for key in "abc"] == [None, "B", "C"]


def test_an_entry_goes_with_any_of_its_owners():
    memo, first, second = BoundedCache(8), Owner(), Owner()
    memo.put("both", 1, [first, second])
    memo.put("first", 2, [first])
    del second
    assert (memo.get("both"), memo.get("first"), len(memo)) == (None, 2, 1)


def test_a_dropped_memo_frees_its_values_without_a_collection():
    memo, owner = BoundedCache(8), Owner()
    value = weakref.ref(memo.put("key", Owner(), [owner]))
    del memo
    assert value() is None
