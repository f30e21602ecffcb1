# A client for causaltime. It needs httr and jsonlite:
#   source("causaltime.R")
#   causaltime("posterior", list(timelines = ..., hypotheses = ...))$links

# Every function passes its `...` to this. options(causaltime.url = , causaltime.key = ) sets those two for all calls.
# A call gives up after `timeout` seconds. The server holds each reply for up to `wait`.
causaltime_service <- function(url = getOption("causaltime.url", "http://127.0.0.1:8000"),
                               key = getOption("causaltime.key", ""), timeout = 600, wait = 20) {
  list(url = sub("/+$", "", url), key = key, timeout = timeout, wait = wait)
}

# The result of an operation, such as posterior, with each list of records as a data frame.
causaltime <- function(operation, request, ...) {
  service <- causaltime_service(...)
  deadline <- .ct_now() + service$timeout
  # The first wait is short, since until it ends there is no address at which to cancel.
  job <- .ct_post(service, operation, .ct_json(request), min(service$wait, 1))
  .ct_result(.ct_follow(service, job, deadline))
}

# A job under way, to finish or cancel.
causaltime_start <- function(operation, request, ...) .ct_post(causaltime_service(...), operation, .ct_json(request))

# Run a request for each item: an `id`, and the fields that differ from `defaults`. Gives the batch.
causaltime_batch <- function(items, defaults = list(), operation = "posterior", finish = TRUE, ...) {
  batch <- causaltime_start("batches", list(operation = operation, defaults = defaults, items = items), ...)
  if (finish) causaltime_finish(batch, ...) else batch
}

# Run the request on each timeline in these files of events. Gives the batch.
causaltime_upload <- function(request, table, paths, timelines = NULL, operation = NULL, finish = TRUE, ...) {
  events <- lapply(paths, httr::upload_file)
  parts <- c(list(request = .ct_json(request), table = .ct_json(table)), setNames(events, rep("events", length(paths))))
  parts$operation <- operation
  if (!is.null(timelines)) parts$timelines <- httr::upload_file(timelines)
  batch <- .ct_post(causaltime_service(...), "batches", parts)
  if (finish) causaltime_finish(batch, ...) else batch
}

# Wait for a job's result, or for a batch to end, however long it takes. Interrupting R cancels it.
causaltime_finish <- function(work, ...) {
  done <- .ct_follow(causaltime_service(...), work, Inf)
  if (is.null(done$results_url)) return(.ct_result(done))
  progress <- done$progress
  if (progress$failed) warning(progress$failed, " of ", progress$total, " items failed. See their `error`.", call. = FALSE)
  utils::modifyList(work, done)
}

# Stop a job or a batch. A batch that has ended is erased.
causaltime_cancel <- function(work, ...) {
  .ct_send(causaltime_service(...), "DELETE", work$url)
  invisible()
}

# For each item in order: its `id`, and its `result` or `error`.
causaltime_results <- function(batch, ...) {
  text <- .ct_text(.ct_send(causaltime_service(...), "GET", batch$results_url))
  lapply(strsplit(text, "\n", fixed = TRUE)[[1]], jsonlite::fromJSON)
}

# Write the results as CSV. `by` says what a row stands for.
causaltime_save <- function(batch, path, by = NULL, ...) {
  response <- .ct_send(causaltime_service(...), "GET", batch$results_url, query = list(format = "csv", by = by))
  writeBin(httr::content(response, "raw"), path)
}

# The same, as a data frame.
causaltime_table <- function(batch, by = NULL, ...) {
  path <- tempfile(fileext = ".csv")
  on.exit(unlink(path))
  causaltime_save(batch, path, by, ...)
  read <- function(...) utils::read.csv(path, check.names = FALSE, na.strings = "", encoding = "UTF-8", ...)
  # These stay text, even if they look like numbers or like T and F.
  text <- c("id", "timeline", "node", "cause", "effect", "cause_node", "first", "second", "name")
  read(colClasses = ifelse(names(read(nrows = 1)) %in% text, "character", NA))
}

# Fit a named list of batches of posteriors to people's judgments. `more` holds any other fields of the request.
causaltime_fit <- function(models, judgments, over = NA, more = list(), ...) {
  if (is.null(names(models))) stop("Name each batch by its model, as in list(event = batch).", call. = FALSE)
  predictions <- data.frame(model = names(models), batch = vapply(models, `[[`, "", "id"), over, row.names = NULL)
  causaltime("fits", c(list(predictions = predictions, judgments = judgments), more), ...)
}

# The condition has the class causaltime_error, and its `problem$errors` points at the fields at fault.
causaltime_stop <- function(problem) {
  faults <- if (length(problem$errors)) paste0(problem$errors$pointer, ": ", problem$errors$detail) else problem$detail
  stop(errorCondition(paste(problem$status, paste(faults, collapse = "; ")), problem = problem, class = "causaltime_error"))
}

.ct_now <- function() as.numeric(Sys.time())

# Left to itself, jsonlite rounds to four decimals, drops NA from a data frame's rows, and adds their names as a field.
.ct_json <- function(x) {
  as.character(jsonlite::toJSON(x, auto_unbox = TRUE, digits = I(17), na = "null", null = "null", rownames = FALSE))
}

.ct_text <- function(response) httr::content(response, "text", encoding = "UTF-8")

.ct_result <- function(job) {
  for (detail in job$result$warnings$detail) warning(detail, call. = FALSE)
  job$result
}

# The body is JSON, or a list of the parts of an upload.
.ct_post <- function(service, path, body, wait = 0) {
  type <- if (!is.list(body)) httr::content_type_json()
  jsonlite::fromJSON(.ct_text(.ct_send(service, "POST", paste0(service$url, "/v1/", path), type, body = body, wait = wait)))
}

.ct_follow <- function(service, work, deadline) {
  address <- work$url
  cancel <- function(interrupt) try(.ct_send(service, "DELETE", address, patience = 2), silent = TRUE)
  withCallingHandlers(interrupt = cancel, while (work$status %in% c("queued", "running")) {
    Sys.sleep(0.1)
    patience <- min(service$timeout, deadline - .ct_now())
    work <- jsonlite::fromJSON(.ct_text(.ct_send(service, "GET", address, wait = service$wait, patience = patience)))
  })
  if (!is.null(work[["error"]])) causaltime_stop(work[["error"]])
  if (work$status != "done") causaltime_stop(list(status = 409, detail = "The batch was cancelled."))
  work
}

# One exchange, tried again for as long as the trouble may pass.
.ct_send <- function(service, method, address, ..., wait = 0, patience = service$timeout) {
  if (startsWith(address, "/")) address <- paste0(sub("^(\\w+://[^/]+).*", "\\1", service$url), address)
  deadline <- .ct_now() + patience
  left <- function() deadline - .ct_now()
  post_retries <- 10
  while (left() > 0) {
    headers <- c(Prefer = sprintf("wait=%.1f", min(wait, left())))
    if (nzchar(service$key)) headers["Authorization"] <- paste("Bearer", service$key)
    response <- tryCatch(
      httr::VERB(method, address, httr::add_headers(headers), httr::timeout(left() + 5), ...),
      error = identity
    )
    if (inherits(response, "error")) {
      if (grepl("aborted by an application callback", conditionMessage(response))) { # How curl reports an interrupt.
        signalCondition(structure(list(), class = c("interrupt", "condition")))
        stop("Interrupted.", call. = FALSE)
      }
      # A wrong address should soon show, but accepted work outlasts a restart of the service.
      post_retries <- post_retries - (method == "POST")
      if (post_retries < 0 || left() < 1) stop(response)
      Sys.sleep(1)
      next
    }
    status <- httr::status_code(response)
    from_service <- status == 204 || grepl("json|csv", httr::http_type(response)) # And not from a proxy.
    pause <- as.numeric(c(httr::headers(response)[["retry-after"]], 1)[1])
    if (status %in% c(429, 503, if (!from_service) c(502, 504)) && pause < left()) {
      Sys.sleep(pause)
      next
    }
    if (!from_service) causaltime_stop(list(status = status, detail = substr(.ct_text(response), 1, 200)))
    if (status >= 400) causaltime_stop(jsonlite::fromJSON(.ct_text(response)))
    return(response)
  }
  stop("causaltime gave no answer within ", service$timeout, " s.", call. = FALSE)
}
