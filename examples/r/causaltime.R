# A client for causaltime. It needs httr and jsonlite:
#   source("causaltime.R")
#   causaltime("posterior", list(timelines = ..., hypotheses = ...))$links

# The result of posterior, simulate, interventions or fits, with each list of records as a data frame.
# It gives up after `timeout` seconds. The server holds each reply for up to `wait`.
causaltime <- function(operation, request, url = "http://127.0.0.1:8000", key = "", timeout = 600, wait = 20) {
  # Left to itself, jsonlite rounds to four decimals, and drops NA from a data frame's rows.
  body <- jsonlite::toJSON(request, auto_unbox = TRUE, digits = I(17), na = "null", null = "null")
  method <- "POST"
  address <- paste0(sub("/+$", "", url), "/v1/", operation)
  deadline <- Sys.time() + timeout
  post_retries <- 10
  left <- function() as.numeric(deadline - Sys.time(), units = "secs")

  while (left() > 0) {
    headers <- c(Prefer = sprintf("wait=%.1f", min(wait, left())), Authorization = if (nzchar(key)) paste("Bearer", key))
    response <- tryCatch(error = identity, httr::VERB(
      method, address, httr::add_headers(headers), httr::content_type_json(), httr::timeout(left() + 5), body = body
    ))
    if (inherits(response, "error")) {
      # A wrong address should soon show, but accepted work outlasts a restart of the service.
      post_retries <- post_retries - (method == "POST")
      if (post_retries < 0 || left() < 1) stop(response)
      Sys.sleep(1)
      next
    }
    from_service <- grepl("json", httr::http_type(response)) # And not from a proxy.
    pause <- as.numeric(c(httr::headers(response)[["retry-after"]], 1)[1])
    if (httr::status_code(response) %in% c(429, 503, if (!from_service) c(502, 504)) && pause < left()) {
      Sys.sleep(pause)
      next
    }
    text <- httr::content(response, "text", encoding = "UTF-8")
    if (!from_service) {
      causaltime_stop(list(status = httr::status_code(response), detail = substr(text, 1, 200)))
    }
    answer <- jsonlite::fromJSON(text)
    if (httr::http_error(response)) causaltime_stop(answer)
    if (answer$status %in% c("failed", "cancelled")) causaltime_stop(answer[["error"]])
    if (answer$status == "done") {
      for (detail in answer$result$warnings$detail) warning(detail, call. = FALSE)
      return(answer$result)
    }
    method <- "GET"
    address <- paste0(sub("^(\\w+://[^/]+).*", "\\1", address), answer$url)
    body <- NULL
    Sys.sleep(0.1)
  }
  stop("causaltime gave no answer within ", timeout, " s.", call. = FALSE)
}

# The condition has the class causaltime_error, and its `problem$errors` points at the fields at fault.
causaltime_stop <- function(problem) {
  faults <- if (length(problem$errors)) paste0(problem$errors$pointer, ": ", problem$errors$detail) else problem$detail
  stop(errorCondition(paste(problem$status, paste(faults, collapse = "; ")), problem = problem, class = "causaltime_error"))
}
