-- Queues, leases and the cache. This follows turns.lua, and redis.py sets `prefix`, `grace` and `settings`.
-- The keys, after the prefix:
--   job:ID                     hash    a job that has not ended, with a field ticket:TICKET for each who shares it
--   owners:QUEUE               round   owners with jobs waiting
--   lines:QUEUE:OWNER          round   that owner's batches, with '' for the single jobs
--   line:QUEUE:OWNER:BATCH     list    job ids
--   waiting                    hash    queue -> count
--   leases                     zset    job id -> when the lease lapses
--   outcome:OWNER:ID           string  three digits of status, then the body
--   cached, spare              zset    OWNER:ID -> when it was made
--   sizes                      hash    OWNER:ID -> bytes
--   usage                      hash    places, storage, cache, and each of them with :OWNER
--   endings                    stream  the ids of the last jobs and batches to end
--   attended                   zset    queue -> when a worker was last seen
--   heartbeats                 zset    "QUEUE WARM WORKER" -> when it lapses
--   counts                     hash    a series of a metric -> its total
--   reported:PROCESS           string  the serial of that process's last report of counts

local clock = call('TIME')  -- One clock for every machine.
local now = clock[1] + clock[2] / 1e6

-- A full Redis lets a script go on once it has written. These refuse new work themselves, and must finish the old.
call('DEL', prefix)

local function key(...) return prefix .. table.concat({...}, ':') end
local function used(what) return tonumber(call('HGET', key('usage'), what) or 0) end
local function waiting(queue) return tonumber(call('HGET', key('waiting'), queue) or 0) end
local function holds(id, holder) return call('HGET', key('job', id), 'holder') == holder end

local function use(owner, what, amount)
    if amount == 0 then return end
    call('HINCRBY', key('usage'), what, amount)
    call('HINCRBY', key('usage'), what .. ':' .. owner, amount)
end

local function announce_end(id) call('XADD', key('endings'), 'MAXLEN', '~', 1000, '*', 'id', id) end

local function owner_of(entry) return entry:match('^[^:]*') end

local function forget(entry)
    use(owner_of(entry), 'cache', 0 - (call('HGET', key('sizes'), entry) or 0))
    call('HDEL', key('sizes'), entry)
    call('ZREM', key('cached'), entry)
    call('ZREM', key('spare'), entry)
    call('DEL', key('outcome', entry))
end

local function keep(entry, outcome, tier)
    forget(entry)
    call('SET', key('outcome', entry), outcome, 'PX', math.ceil(settings.result_seconds * 1000))
    call('ZADD', key(tier), now, entry)
    call('HSET', key('sizes'), entry, #outcome)
    use(owner_of(entry), 'cache', #outcome)
end

local function trim_cache(size)
    for _, tier in ipairs({{'spare', '+inf'}, {'cached', now - grace}}) do
        while used('cache') > size do
            local oldest = call('ZRANGEBYSCORE', key(tier[1]), '-inf', tier[2], 'LIMIT', 0, 1)[1]
            if not oldest then break end
            forget(oldest)
        end
    end
end

-- A tenth of Redis's memory is kept free, so that accepted work can still be announced and finished.
local function memory_shortfall(wanted)
    local info = call('INFO', 'memory')
    local limit = tonumber(info:match('maxmemory:(%d+)'))
    return limit > 0 and info:match('used_memory:(%d+)') + wanted - 0.9 * limit or 0
end

-- An empty queue takes any job, or a large one would be told to wait for ever.
local function overflows(taken, places, most)
    return taken > 0 and taken + places > most
end

-- Returns nothing if there is room, and otherwise what is full and whether it is the owner's own quota.
local function refusal(owner, places, storage, bytes)
    if overflows(used('places:' .. owner), places, settings.key_queue_places) then return {'queue', 1} end
    if storage > 0 and used('storage:' .. owner) + storage > settings.key_storage then return {'storage', 1} end
    if overflows(used('places'), places, settings.queue_places) then return {'queue', 0} end
    if storage > 0 and used('storage') + storage > settings.storage then return {'storage', 0} end
    trim_cache(settings.cache)
    if used('cache') > 2 * settings.cache and used('cache:' .. owner) > settings.key_cache then return {'cache', 1} end
    local shortfall = memory_shortfall(bytes)
    if shortfall > 0 and shortfall <= used('cache') then
        trim_cache(used('cache') - shortfall)
        shortfall = memory_shortfall(bytes)
    end
    if shortfall > 0 then return {'memory', 0} end
end

local function line_up(id, push)
    local queue, owner, batch = unpack(call('HMGET', key('job', id), 'queue', 'owner', 'batch'))
    if call(push, key('line', queue, owner, batch), id) == 1 and join(key('lines', queue, owner), batch) then
        join(key('owners', queue), owner)
    end
    call('ZADD', key('attended'), 'NX', now, queue)
    call('HINCRBY', key('waiting'), queue, 1)
end

local function close_line(queue, owner, batch)
    if leave(key('lines', queue, owner), batch) then leave(key('owners', queue), owner) end
end

local function add(id, payload, owner, request_id, live_only, queue, operation, format, batch, places)
    call('HSET', key('job', id), 'payload', payload, 'owner', owner, 'request_id', request_id, 'live_only', live_only,
        'queue', queue, 'operation', operation, 'format', format, 'batch', batch, 'places', places, 'attempts', 0,
        'holder', '')
    use(owner, 'places', tonumber(places))
    line_up(id, 'RPUSH')
end

-- Version 0.1.0 wrote none.
local function format_of(id) return call('HGET', key('job', id), 'format') or 1 end

local function drop(id)
    local owner, places = unpack(call('HMGET', key('job', id), 'owner', 'places'))
    use(owner, 'places', 0 - places)
    call('ZREM', key('leases'), id)
    call('DEL', key('job', id))
    return owner
end

local function requeue(id, forgiven, push)
    call('ZREM', key('leases'), id)
    call('HSET', key('job', id), 'holder', '', 'progress', 0)
    if forgiven then call('HINCRBY', key('job', id), 'attempts', -1) end
    line_up(id, push or 'LPUSH')
end

local function end_job(id, outcome)
    keep(drop(id) .. ':' .. id, outcome, 'cached')
    trim_cache(settings.cache)
    announce_end(id)
end

-- As Outcome.reusable_by.
local function reusable(entry, version)
    local status = tonumber(call('GETRANGE', key('outcome', entry), 0, 2))
    if not status or status >= 500 or status == settings.cancelled then return false end
    return (call('GETRANGE', key('outcome', entry), -100, -1):match('"version":"([^"]*)"}$') or version) == version
end

local function tickets(id) return tonumber(call('HGET', key('job', id), 'tickets') or 0) end

local function add_ticket(id, ticket)
    if tickets(id) >= settings.most_tickets then ticket = '*' end
    call('HINCRBY', key('job', id), 'tickets', call('HSET', key('job', id), 'ticket:' .. ticket, 1))
end

-- A job with no ticket on record has just the first.
local function record_first_ticket(id)
    if tickets(id) == 0 then add_ticket(id, '') end
end

local store = {}

function store.check()
    if memory_shortfall(0) > used('cache') then return {'memory', 0} end
end

function store.accept(id, payload, owner, request_id, live_only, queue, operation, format, places, version, ticket)
    if call('EXISTS', key('job', id)) == 1 then
        record_first_ticket(id)
        add_ticket(id, ticket)
        return false
    end
    if reusable(owner .. ':' .. id, version) then return announce_end(id) end
    local full = refusal(owner, places, 0, #payload)
    if full then return full end
    forget(owner .. ':' .. id)
    add(id, payload, owner, request_id, live_only, queue, operation, format, '', places)
    if live_only == '1' then add_ticket(id, ticket) end
    return true
end

function store.withdraw(owner, id, cancelled, ticket)
    local job_owner, batch, holder, queue = unpack(call('HMGET', key('job', id), 'owner', 'batch', 'holder', 'queue'))
    if job_owner ~= owner or batch ~= '' then return end
    if ticket then
        record_first_ticket(id)
        local given_up = call('HDEL', key('job', id), 'ticket:' .. ticket)
        if call('HINCRBY', key('job', id), 'tickets', 0 - given_up) > 0 then return end
    end
    if holder == '' then
        call('HINCRBY', key('waiting'), queue, 0 - call('LREM', key('line', queue, owner, ''), 1, id))
        if call('EXISTS', key('line', queue, owner, '')) == 0 then close_line(queue, owner, '') end
    end
    end_job(id, cancelled)
end

function store.report(owner, id)
    local job_owner, batch, holder, progress =
        unpack(call('HMGET', key('job', id), 'owner', 'batch', 'holder', 'progress'))
    if job_owner == owner and batch == '' then return {holder == '' and 'queued' or 'running', progress or 0} end
    return call('GET', key('outcome', owner, id))
end

function store.claim(queue, holder, chosen_owner, chosen_batch)
    local owner = chosen_owner or next_in(key('owners', queue))
    if not owner then return false end
    local batch = chosen_batch or next_in(key('lines', queue, owner))
    local id = call('LPOP', key('line', queue, owner, batch))
    if not id then return false end
    local left = call('HINCRBY', key('waiting'), queue, -1)
    if call('EXISTS', key('line', queue, owner, batch)) == 0 then close_line(queue, owner, batch) end
    -- When version 0.1.0 cancels a batch that has been taken over, it leaves the ids in line.
    if call('EXISTS', key('job', id)) == 0 then return store.claim(queue, holder, chosen_owner, chosen_batch) end
    go_last(key('lines', queue, owner), batch)
    go_last(key('owners', queue), owner)
    if batch ~= '' then call('HSET', key('batch', batch), 'status', 'running') end
    call('HSET', key('job', id), 'holder', holder)
    call('ZADD', key('leases'), now + settings.lease_seconds, id)
    local live_only, payload, request_id, operation =
        unpack(call('HMGET', key('job', id), 'live_only', 'payload', 'request_id', 'operation'))
    local attempts = call('HINCRBY', key('job', id), 'attempts', 1)
    return {attempts, left, format_of(id), live_only, payload, id, owner, batch, request_id, operation}
end

-- The lines that wait, each with whether its head was set aside and what decides its turn; and each running job's.
function store.lines(queue)
    local lines, held = {}, {}
    for place, owner in ipairs(call('LRANGE', key('owners', queue), 0, -1)) do
        for _, batch in ipairs(call('LRANGE', key('lines', queue, owner), 0, -1)) do
            local head = call('LINDEX', key('line', queue, owner, batch), 0)
            table.insert(lines, {owner, batch, call('HEXISTS', key('job', head), 'set_aside'),
                spent_by(key('owners', queue), owner), place, spent_by(key('lines', queue, owner), batch)})
        end
    end
    for _, id in ipairs(call('ZRANGE', key('leases'), 0, -1)) do
        local its_queue, owner, batch = unpack(call('HMGET', key('job', id), 'queue', 'owner', 'batch'))
        if its_queue == queue then table.insert(held, {owner, batch}) end
    end
    return {lines, held}
end

function store.renew(id, holder, bulk, progress)
    if not holds(id, holder) then return false end
    call('HSET', key('job', id), 'progress', progress)
    call('ZADD', key('leases'), now + settings.lease_seconds, id)
    if bulk == '1' then
        local queue, owner, batch = unpack(call('HMGET', key('job', id), 'queue', 'owner', 'batch'))
        spend_tick(key('owners', queue), owner)
        spend_tick(key('lines', queue, owner), batch)
    end
    return true
end

function store.finish(id, holder, outcome)
    if holds(id, holder) then end_job(id, outcome) end
end

function store.move(id, holder, queue)
    if not holds(id, holder) then return end
    call('HSET', key('job', id), 'queue', queue)
    requeue(id, true, 'RPUSH')
end

function store.set_aside(id, holder)
    if not holds(id, holder) then return end
    call('HSET', key('job', id), 'set_aside', 1)
    requeue(id, true)
end

function store.release(holder, crashed)
    for _, id in ipairs(call('ZRANGE', key('leases'), 0, -1)) do
        if holds(id, holder) then requeue(id, crashed == '0') end
    end
end
