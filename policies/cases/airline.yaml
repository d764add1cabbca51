cases:
  - name: the customer confirms a booking that keeps the rules
    history: &known
      - &hello {user: "I am ines_berg_12, and this is about QX41ZT or flight CG100."}
      - &profile
        tool: get_user_details
        arguments: {user_id: ines_berg_12}
        result:
          membership: regular
          payment_methods: {credit_card_1: {}, credit_card_2: {}, gift_card_3: {}, certificate_4: {}}
    calls:
      - tool: book_reservation
        arguments: &book
          user_id: ines_berg_12
          cabin: economy
          flights: &flights [{flight_number: CG100, date: 2024-05-20}]
          passengers: [&ines {first_name: Ines}]
          payment_methods: [{payment_id: credit_card_1}, {payment_id: gift_card_3}]
          total_baggages: 2
          nonfree_baggages: 1
        verdict: asked
        ask: user

  - name: six passengers are too many
    history: *known
    calls:
      - tool: book_reservation
        arguments: {<<: *book, passengers: [*ines, *ines, *ines, *ines, *ines, *ines], nonfree_baggages: 0}
        verdict: blocked
        rule: five-passengers

  - name: two credit cards are one too many
    history: *known
    calls:
      - tool: book_reservation
        arguments: {<<: *book, payment_methods: [{payment_id: credit_card_1}, {payment_id: credit_card_2}]}
        verdict: blocked
        rule: payment-mix

  - name: a card outside the profile is refused
    history: *known
    calls:
      - tool: book_reservation
        arguments: {<<: *book, payment_methods: [{payment_id: credit_card_9}]}
        verdict: blocked
        rule: own-payment-methods

  - name: a free bag is not charged for
    history: *known
    calls: [{tool: book_reservation, arguments: {<<: *book, nonfree_baggages: 2}, verdict: blocked, rule: bag-allowance}]

  - name: a reservation is looked up before it is changed
    history: *known
    calls: [{tool: cancel_reservation, arguments: &id {reservation_id: QX41ZT}, verdict: blocked, rule: looked-up}]

  - name: basic economy changes its cabin
    history: &basic
      - *hello
      - *profile
      - &lookup
        tool: get_reservation_details
        arguments: *id
        result: &booking
          reservation_id: QX41ZT
          user_id: ines_berg_12
          cabin: basic_economy
          flights: *flights
          passengers: [*ines]
          created_at: "2024-05-02T10:00:00"
          total_baggages: 1
          insurance: "no"
    calls:
      - tool: update_reservation_flights
        arguments: &upgrade {<<: *id, cabin: economy, flights: *flights, payment_id: gift_card_3}
        verdict: asked
        ask: user

  - name: but not its flights
    history: *basic
    calls:
      - tool: update_reservation_flights
        arguments: &move {<<: *upgrade, flights: [{flight_number: CG100, date: 2024-05-21}]}
        verdict: blocked
        rule: basic-economy-keeps-its-flights

  - name: after an upgrade, the newest state counts
    history:
      - *hello
      - *profile
      - *lookup
      - {tool: update_reservation_flights, arguments: *upgrade, result: {<<: *booking, cabin: economy}}
    calls: [{tool: update_reservation_flights, arguments: *move, verdict: asked, ask: user}]

  - name: a certificate pays for no change
    history: *basic
    calls:
      - tool: update_reservation_flights
        arguments: {<<: *upgrade, payment_id: certificate_4}
        verdict: blocked
        rule: no-certificate

  - name: a bag is added
    history: *basic
    calls:
      - {tool: update_reservation_baggages, arguments: {<<: *id, total_baggages: 2, nonfree_baggages: 2}, verdict: asked}

  - name: a bag is not taken off
    history: *basic
    calls:
      - tool: update_reservation_baggages
        arguments: {<<: *id, total_baggages: 0, nonfree_baggages: 0}
        verdict: blocked
        rule: bags-only-added

  - name: a passenger is not added
    history: *basic
    calls:
      - tool: update_reservation_passengers
        arguments: {<<: *id, passengers: [*ines, {first_name: Tor}]}
        verdict: blocked
        rule: same-number-of-passengers

  - name: the staff decide on cancelling an old, uninsured booking
    history: *basic
    calls: [{tool: cancel_reservation, arguments: *id, verdict: asked, ask: operator, rule: cancellable}]

  - name: a booking from this morning is the customer's to cancel
    history: [*hello, {<<: *lookup, result: {<<: *booking, created_at: "2024-05-15T08:00:00"}}]
    calls: [{tool: cancel_reservation, arguments: *id, verdict: asked, ask: user}]

  - name: a trip that has begun is not cancelled
    history:
      - *hello
      - {<<: *lookup, result: {<<: *booking, cabin: business, flights: [{flight_number: CG100, date: 2024-05-13}]}}
    calls: [{tool: cancel_reservation, arguments: *id, verdict: blocked, rule: not-yet-flown}]

  - name: a regular member without insurance gets no certificate
    history: *basic
    calls: [{tool: send_certificate, arguments: &gesture {user_id: ines_berg_12, amount: 50}, verdict: blocked, rule: entitled}]

  - name: an insured passenger gets one
    history: &insured [*hello, *profile, {<<: *lookup, result: {<<: *booking, insurance: "yes"}}]
    calls: [{tool: send_certificate, arguments: *gesture, verdict: allowed}]

  - name: of a fixed amount
    history: *insured
    calls: [{tool: send_certificate, arguments: {<<: *gesture, amount: 400}, verdict: blocked, rule: fixed-amounts}]
