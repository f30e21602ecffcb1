-- Batches. This follows jobs.lua, and adds the keys:
--   batch:ID      hash  its progress and its header, as `brief`
--   chunks:ID     set   the ids of its jobs
--   pages:ID      hash  the index of a page's first item -> the page
--   batches:OWNER zset  a batch's id -> its serial, which is the microsecond at which it was made
--   expiries      zset  the id of a batch that has ended -> when it expires

-- Chunks can be too many to unpack, so they are read from ARGV: an id and a payload for each.
local function add_chunks(first, last, batch, owner, request_id, queue, operation, format)
    for index = first, last, 2 do
        add(ARGV[index], ARGV[index + 1], owner, request_id, 0, queue, operation, format, batch, 0)
        call('SADD', key('chunks', batch), ARGV[index])
    end
end

local function set_charge(id, owner, charge)
    use(owner, 'storage', charge - call('HGET', key('batch', id), 'charge'))
    call('HSET', key('batch', id), 'charge', charge)
end

local function list_batch(id, owner, time)
    local serial = math.floor(time * 1e6)
    while call('ZCOUNT', key('batches', owner), serial, serial) > 0 do serial = serial + 1 end
    call('ZADD', key('batches', owner), 'NX', serial, id)
end

local function end_batch(id, owner, status)
    set_charge(id, owner, call('HGET', key('batch', id), 'stored'))
    use(owner, 'places', -1)
    call('HSET', key('batch', id), 'status', status, 'expires_at', now + settings.batch_seconds)
    call('ZADD', key('expiries'), now + settings.batch_seconds, id)
    announce_end(id)
end

function store.accept_batch(id, owner, total, charge, stored, expires_at, brief, request_id, queue, operation,
        format)
    local full = refusal(owner, 1, tonumber(charge), charge)
    if full then return full end
    call('HSET', key('batch', id), 'owner', owner, 'total', total, 'charge', charge, 'expires_at', expires_at,
        'status', 'queued', 'done', 0, 'failed', 0, 'stored', stored, 'brief', brief, 'queue', queue)
    use(owner, 'places', 1)
    use(owner, 'storage', tonumber(charge))
    list_batch(id, owner, now)
    add_chunks(12, #ARGV, id, owner, request_id, queue, operation, format)
end

function store.list_batches()
    for _, id in ipairs(ARGV) do
        local owner, expires_at = unpack(call('HMGET', key('batch', id), 'owner', 'expires_at'))
        if owner then list_batch(id, owner, math.min(now, expires_at - settings.batch_seconds)) end
    end
end

function store.batches(owner, before, count)
    local list, rows = key('batches', owner), {}
    local found = call('ZREVRANGEBYSCORE', list, '(' .. before, '-inf', 'WITHSCORES', 'LIMIT', 0, count)
    for index = 1, #found, 2 do
        if call('EXISTS', key('batch', found[index])) == 0 then  -- Version 0.1.0 erased it.
            call('ZREM', list, found[index])
            return store.batches(owner, before, count)
        end
        table.insert(rows, {found[index], tonumber(found[index + 1])})
    end
    return rows
end

-- After the named arguments come the remaining chunks, and then a job id and an outcome for each spare result.
function store.advance(id, holder, start, done, failed, content, chunk_count)
    if not holds(id, holder) then return end
    local batch, request_id, queue, operation =
        unpack(call('HMGET', key('job', id), 'batch', 'request_id', 'queue', 'operation'))
    local format = format_of(id)
    local owner, last_chunk = drop(id), 7 + 2 * chunk_count
    call('SREM', key('chunks', batch), id)
    if memory_shortfall(0) <= 0 then
        for index = last_chunk + 1, #ARGV, 2 do
            local entry = owner .. ':' .. ARGV[index]
            if call('EXISTS', key('outcome', entry)) == 0 then keep(entry, ARGV[index + 1], 'spare') end
        end
        trim_cache(settings.cache)
    end
    if content ~= '' then
        local record = key('batch', batch)
        call('HSET', key('pages', batch), start, content)
        set_charge(batch, owner, math.max(call('HGET', record, 'charge'), call('HINCRBY', record, 'stored', #content)))
        local ended = call('HINCRBY', record, 'done', done) + call('HINCRBY', record, 'failed', failed)
        if ended == tonumber(call('HGET', record, 'total')) then end_batch(batch, owner, 'done') end
    end
    add_chunks(8, last_chunk, batch, owner, request_id, queue, operation, format)
end

function store.cancel(owner, id)
    local batch_owner, status = unpack(call('HMGET', key('batch', id), 'owner', 'status'))
    if batch_owner ~= owner or status == 'done' or status == 'cancelled' then return end
    for _, chunk in ipairs(call('SMEMBERS', key('chunks', id))) do drop(chunk) end
    call('DEL', key('chunks', id))
    for _, queue in ipairs(call('HKEYS', key('waiting'))) do  -- Another version may have taken over some of it.
        call('HINCRBY', key('waiting'), queue, 0 - call('LLEN', key('line', queue, owner, id)))
        call('DEL', key('line', queue, owner, id))
        close_line(queue, owner, id)
    end
    end_batch(id, owner, 'cancelled')
end

function store.erase(owner, id)
    if call('HGET', key('batch', id), 'owner') ~= owner then return end
    store.cancel(owner, id)
    set_charge(id, owner, 0)
    call('ZREM', key('expiries'), id)
    call('ZREM', key('batches', owner), id)
    call('UNLINK', key('batch', id), key('pages', id))
end
