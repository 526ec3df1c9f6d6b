# A scripted run of ultra. The repository, the plans, the verdicts and the times are all made up.
workflow: ultra
task: Add per-user rate limiting to the public API

files:
  app/main.py: ""
  app/auth.py: ""
  app/cache.py: ""
  app/settings.py: ""
  app/routes/public.py: ""
  deploy/gunicorn.conf.py: ""
  tests/conftest.py: ""

answers:
  draft:
    codex:
      after: 172
      text: |
        # Rate-limit the public API

        1. Add `app/limits.py` (new) with a token bucket for each user, held in a dict.
        2. Register it as middleware in `app/main.py`, keyed on the `X-Api-Key` header.
        3. Answer 429 when the bucket is empty.
        4. Test bursts and refills in `tests/test_limits.py` (new) with a fake clock.
    claude:
      after: 81
      text: |
        # Per-user rate limiting

        1. Count requests in Redis in fixed windows of a minute, through `get_redis()` in `app/cache.py`.
        2. Add the check as a dependency of the router in `app/routes/public.py`, after `current_user`.
        3. Put the limit in `app/config.py`.
        4. Answer 429 with `Retry-After`.
  revise:
    codex:
      - after: 76
        text: |
          # Rate-limit the public API

          1. Add `app/limits.py` (new) with a token bucket for each user, held in Redis: `deploy/gunicorn.conf.py`
             starts four workers, so a dict would allow four times the limit.
          2. Register it as middleware in `app/main.py`, keyed on the `X-Api-Key` header.
          3. Answer 429 with `Retry-After` when the bucket is empty.
          4. Test bursts and refills in `tests/test_limits.py` (new) with a fake clock.

          Disagreements: fixed windows allow twice the limit across a window's edge.
      - after: 68
        text: |
          # Rate-limit the public API

          1. Add `app/limits.py` (new) with a token bucket for each user, held in Redis and updated by one Lua script.
          2. Add it as a dependency in `app/routes/public.py`, keyed on the user: one user can hold several keys.
          3. Answer 429 with `Retry-After` when the bucket is empty. If Redis is down, answer 503.
          4. Test bursts and refills in `tests/test_limits.py` (new) with a fake clock.
    claude:
      - after: 58
        text: |
          # Per-user rate limiting

          1. Count requests in Redis in fixed windows of a minute, through `get_redis()` in `app/cache.py`.
          2. Add the check as a dependency of the router in `app/routes/public.py`, after `current_user`.
          3. Put the limit in `app/settings.py`.
          4. Answer 429 with `Retry-After`. Test with the `fake_redis` fixture in `tests/conftest.py`.

          Disagreements: middleware runs before `current_user`, so it would limit keys and not users.
      - after: 61
        text: |
          # Per-user rate limiting

          1. Keep a token bucket for each user in Redis, through `get_redis()` in `app/cache.py`.
          2. Add the check as a dependency of the router in `app/routes/public.py`, after `current_user`.
          3. Put the rate and the burst in `app/settings.py`.
          4. Answer 429 with `Retry-After`. If Redis is down, log it and let the request through.
          5. Test with the `fake_redis` fixture in `tests/conftest.py`.
  merge:
    claude:
      after: 52
      text: |
        # Per-user rate limiting for the public API

        ## Goal

        Each user gets 60 requests a minute with bursts of 20, however many keys they hold.

        ## Steps

        1. Add `rate_per_minute` and `rate_burst` to `Settings` in `app/settings.py`.
        2. Add `app/limits.py` (new): a token bucket in Redis, reached through `get_redis()` in `app/cache.py`.
           One Lua script refills and takes, since `deploy/gunicorn.conf.py` starts four workers.
        3. Make it a dependency of the router in `app/routes/public.py`, after `current_user` from `app/auth.py`.
        4. Answer 429 with `Retry-After`. If Redis is down, log it and let the request through.

        ## Tests

        In `tests/test_limits.py` (new), with `fake_redis` and a fake clock: a burst, a refill, two keys of
        one user, and Redis being down. Run `pytest tests/test_limits.py`.

        ## Risks

        Some clients may be above the limit today. Log the would-be refusals for a week before enforcing.

        ## Choices made

        - With Redis down, requests go through and get no 503, since the API otherwise works without Redis.
        - The limit is keyed on the user and not on `X-Api-Key`, whose middleware runs before the user is known.
        - It has no fixed windows, which allow twice the limit across a window's edge.

verdicts:
  assess:
    - after: 1.4
      stronger_plan: { codex: 0.34, claude: 0.47, tie: 0.19 }
      finalizer: { codex: 0.42, claude: 0.58 }
      completeness: 2.1
      feasibility: 2.3
      risk_coverage: 1.1
      needs_another_pass: 0.66
      stands_alone: 0.31
    - after: 1.2
      stronger_plan: { codex: 0.27, claude: 0.52, tie: 0.21 }
      finalizer: { codex: 0.36, claude: 0.64 }
      completeness: 2.7
      feasibility: 2.6
      risk_coverage: 2.0
      needs_another_pass: 0.22
      stands_alone: 0.58
