tables:
  members:
    synonyms: [会员]
    time: joined
    exclude:
      trial members: { when: on_trial, cascade: true, synonyms: [试用会员] }
      former members: { when: quit IS NOT NULL }
    columns:
      level: { labels: { 1: [junior, 青少年], 2: senior } }
  tiers: { grain: [member_id, since], valid: [since, upto] }
  dues:
    grain: id
    repeats: arrived
    time: paid
    columns:
      amount: { currency: currency }
      rating: { missing: [-1] }
  old_dues: { replaced_by: dues }
  lockers: { snapshot: taken }
relationships:
  - { from: dues.member_id, to: members.id }
  - { from: tiers.member_id, to: members.id }
  - { from: members.home, to: towns.id }
  - { from: members.work, to: towns.id }
dimensions:
  town: { sql: towns.name, via: members.home, synonyms: [城市] }
  tier: { sql: tiers.tier }
  level: { sql: members.level }
  method: { sql: dues.method }
  initial: { table: members, sql: "COALESCE(SUBSTR(name, 1, 1), '?')" }
terms:
  big payment: { table: dues, filters: amount * rate >= 20 }
metrics:
  takings: { synonyms: [收入], table: dues, sql: SUM(amount * rate), filters: state = 'ok', unit: EUR, decimals: 2, dimensions: [town, method] }
  charged: { table: dues, sql: SUM(amount), filters: state = 'ok' }
  payments: { table: dues, sql: COUNT(*), filters: state = 'ok' }
  payers: { table: dues, sql: COUNT(DISTINCT member_id), filters: state = 'ok' }
  bounced: { table: dues, sql: SUM(amount * rate), filters: state = 'bounced' }
  kept: { sql: "{takings} - {bounced}", dimensions: [method] }
  rating: { table: dues, sql: AVG(rating) }
  members: { table: members, sql: COUNT(*) }
  payments a member: { sql: "{payments} / {members}" }
  takings to date: { of: takings, since: year }
  recent payers: { of: payers, window: 30 days }
  lockers used: { table: lockers, sql: SUM(used) }
  first lockers: { table: lockers, sql: SUM(used), over_time: first }
  mean lockers: { table: lockers, sql: SUM(used), over_time: average }
  opening lockers: { of: lockers used, shift: 1 period }
