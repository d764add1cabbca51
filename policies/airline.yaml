# A worked example: an airline's written rules for its booking agent, as a policy.
# The tools and the rules are those of the airline domain in Sierra's tau-bench (MIT).
# What needs judgement is left to the model or to a person: whether a reason is covered, or a complaint was made.
version: 1
on_block: message

expressions:
  # The benchmark's clock stands still. A real airline would write `now`.
  today: time("2024-05-15T15:00:00")

  # Every tool that reads or changes a reservation returns it whole, so the newest result is its present state.
  reservations: results["*_reservation*"].filter(r, type(r) == map)
  matching: reservations.filter(r, r.reservation_id == args.reservation_id)
  looked_up: size(matching) > 0
  booking: matching[0]

  user_id: 'has(args.user_id) ? args.user_id : booking.user_id'
  profiles: history.get_user_details.filter(c, c.fate == "succeeded" && c.args.user_id == user_id).map(c, c.result)
  profile: profiles[0]

  # Free bags for each passenger: one for each step up in cabin and in membership, and three at the most.
  bag_steps: >-
    {"basic_economy": 0, "economy": 1, "business": 2}[has(args.cabin) ? args.cabin : booking.cabin]
    + {"regular": 0, "silver": 1, "gold": 2}[profile.membership]
  free_bags: 'bag_steps > 3 ? 3 : bag_steps'
  travellers: 'size(has(args.passengers) ? args.passengers : booking.passengers)'
  bags_to_pay: 'args.total_baggages > free_bags * travellers ? args.total_baggages - free_bags * travellers : 0'

  paid_with: args.payment_methods.map(p, p.payment_id)
  same_flights: >-
    args.flights.map(f, [f.flight_number, f.date]) == booking.flights.map(f, [f.flight_number, f.date])
  own_reservations: reservations.filter(r, r.user_id == args.user_id)

tools:
  get_user_details:
    succeeds_if: has(result.payment_methods)
  get_reservation_details:
    succeeds_if: has(result.reservation_id)

  # With `always`, the customer confirms each change as it will be made.
  book_reservation:
    always: ask_user
    from_user: [user_id]
    grounded: [flights.*.flight_number]
    after: [get_user_details]
    rules:
      - id: five-passengers
        require: travellers <= 5
        message: One booking holds five passengers at the most.
      - id: payment-mix
        require: >-
          size(paid_with.filter(id, id.startsWith("certificate"))) <= 1
          && size(paid_with.filter(id, id.startsWith("credit_card"))) <= 1
          && size(paid_with.filter(id, id.startsWith("gift_card"))) <= 3
        message: A booking can be paid with up to one certificate, one credit card and three gift cards.
      - id: own-payment-methods
        require: size(profiles) > 0 && paid_with.all(id, id in profile.payment_methods)
        message: Only payment methods in the customer's profile can be used.
      - id: bag-allowance
        require: size(profiles) == 0 || args.nonfree_baggages == bags_to_pay
        message: The number of paid bags does not follow from the allowance.

  "update_reservation_*":
    always: ask_user
    grounded: [payment_id]
    rules:
      - &looked_up
        id: looked-up
        require: looked_up
        message: The reservation has to be looked up first.

  update_reservation_flights:
    grounded: [flights.*.flight_number]
    rules:
      - id: basic-economy-keeps-its-flights
        require: '!looked_up || booking.cabin != "basic_economy" || same_flights'
        message: A basic economy booking can change its cabin, but not its flights.
      - id: no-certificate
        require: '!args.payment_id.startsWith("certificate")'
        message: A change is settled with a gift card or a credit card.

  update_reservation_baggages:
    rules:
      - id: bags-only-added
        require: '!looked_up || args.total_baggages >= booking.total_baggages'
        message: Bags cannot be taken off a booking.
      - id: bag-allowance
        require: '!looked_up || size(profiles) == 0 || args.nonfree_baggages == bags_to_pay'
        message: The number of paid bags does not follow from the allowance.

  update_reservation_passengers:
    rules:
      - id: same-number-of-passengers
        require: '!looked_up || travellers == size(booking.passengers)'
        message: Passengers can be replaced, but their number is fixed.

  cancel_reservation:
    always: ask_user
    rules:
      - *looked_up
      - id: not-yet-flown
        require: '!looked_up || booking.flights.all(f, time(f.date) + duration("24h") > today)'
        message: A part of this trip is in the past, so only the staff can cancel it.
      # A flight that the airline cancelled may be cancelled too, but no tool reports that, so the staff decide.
      - id: cancellable
        require: >-
          !looked_up || today - time(booking.created_at) <= duration("24h")
          || booking.cabin == "business" || booking.insurance == "yes"
        otherwise: ask_operator
        message: This booking is over a day old, is not in business class and has no insurance.

  send_certificate:
    from_user: [user_id]
    after: [get_user_details, get_reservation_details]
    rules:
      - id: entitled
        require: >-
          size(profiles) > 0 && profile.membership != "regular"
          || own_reservations.exists(r, r.insurance == "yes" || r.cabin == "business")
        message: Compensation is for silver and gold members, and for insured or business bookings.
      - id: fixed-amounts
        require: >-
          own_reservations.exists(r, args.amount in [50 * size(r.passengers), 100 * size(r.passengers)])
        message: Compensation is 50 for each passenger after a delay, and 100 after a cancellation.
